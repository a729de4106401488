import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { linkTo } from "../data/place.ts";
import { Icon } from "./icon.tsx";

export function PageHeader({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Keelson`;
    return () => {
      document.title = "Keelson";
    };
  }, [title]);
  return (
    <header class="page-header">
      <a class="button quiet square to-list" href={linkTo({})} aria-label="All sessions">
        <Icon name="back" />
      </a>
      <h1 dir="auto" title={title}>
        {title}
      </h1>
      {children}
    </header>
  );
}
