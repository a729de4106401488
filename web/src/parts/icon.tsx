import type { JSX } from "preact";

const PATHS = {
  plus: "M8 3v10M3 8h10",
  search: "M11 7a4 4 0 1 1-8 0 4 4 0 0 1 8 0zM10 10l3.5 3.5",
  back: "M10 3 5 8l5 5",
  next: "m6 3 5 5-5 5",
  first: "M12 3 7 8l5 5M4 3v10",
  last: "m4 3 5 5-5 5M12 3v10",
  pulse: "M1.5 8h3L6 3.5l3.5 9L11 8h3.5",
  leave: "M6.5 2.5H3v11h3.5M7 8h7M11 5l3 3-3 3",
  system: "M2 3h12v8H2zM6 14h4M8 11v3",
  light:
    "M10.5 8a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  dark: "M13.5 9.5a5.7 5.7 0 1 1-7-7 5 5 0 0 0 7 7z",
  model: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6z",
  tool: "m3 4 4 4-4 4M9 12h4",
  wait: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0zM8 5v3l2 1.5",
  failure: "M8 2.5 14.5 13.5h-13zM8 6.8v2.7M8 11.5v.1",
  compaction: "M2.5 8h11M5.5 2.5 8 5l2.5-2.5M5.5 13.5 8 11l2.5 2.5",
  message: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  shield: "M8 1.8 3 3.8v4c0 3 2 5.2 5 6.4 3-1.2 5-3.4 5-6.4v-4z",
  again: "M13 8a5 5 0 1 1-1.7-3.8L13 5.8M13 2.5v3.3H9.7",
  flag: "M4 14V2.5h8.5l-2 3 2 3H4",
  arrow: "M2.5 8h10M9 4.5 12.5 8 9 11.5",
  send: "M8 13V3M4 7l4-4 4 4",
  close: "m4 4 8 8M12 4l-8 8",
  clip: "m13 7.5-5 5a3.2 3.2 0 0 1-4.5-4.5l5-5a2.1 2.1 0 0 1 3 3l-5 5A1 1 0 0 1 5 9.5L9.5 5",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  bin: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  list: "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4v.1M2.5 8v.1M2.5 12v.1",
  bars: "M3.5 13.5v-5M8 13.5v-11M12.5 13.5V6",
  stop: "M4 4h8v8H4z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** It stays in the tab order when it is off, so that the focus is not lost with the last press. */
export function IconButton(props: { icon: IconName; label: string; isOff?: boolean; onClick(): void }): JSX.Element {
  const { icon, label, isOff, onClick } = props;
  return (
    <button
      type="button"
      class="button quiet square"
      title={label}
      aria-label={label}
      aria-disabled={isOff}
      onClick={isOff ? undefined : onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
