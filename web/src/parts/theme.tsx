import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { remembered } from "../data/remembered.ts";
import { IconButton } from "./icon.tsx";

const NEXT = { system: "light", light: "dark", dark: "system" } as const;
const stored = remembered("localStorage", "theme");

/** Applies the reader's theme, and returns the button that changes it. */
export function useTheme(): JSX.Element {
  const [theme, setTheme] = useState(() => Object.values(NEXT).find((name) => name === stored.read()) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    stored.write(theme);
  }, [theme]);
  return <IconButton icon={theme} label={`Theme: ${theme}`} onClick={() => setTheme(NEXT[theme])} />;
}
