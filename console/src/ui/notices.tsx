// What stands beside data, or in its place.
import type { ReactNode } from "react";
import { MortiseError } from "../../../src/base/errors.ts";
import type { Fetched } from "../lib/api.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "good" | "bad" | "busy" | "hot" | "cold" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** Its number must stand beside it, since it is only a picture. */
export function Bar({ share, tone = "busy" }: { share: number; tone?: Tone }): ReactNode {
  return (
    <span className={`bar ${tone}`}>
      <span style={{ width: `${share * 100}%` }} />
    </span>
  );
}

export function Failure({ error, children }: { error: Error; children?: ReactNode }): ReactNode {
  return (
    <div className="failure" role="alert">
      <Icon name="alert" />
      <p>{error instanceof MortiseError ? error.reason : error.message}</p>
      {children}
    </div>
  );
}

export function Waiting({ children = "Loading…" }: { children?: ReactNode }): ReactNode {
  return (
    <div className="waiting" role="status">
      <span className="spinner" />
      {children}
    </div>
  );
}

export function Loaded<Value>({
  from,
  children,
}: {
  from: Fetched<Value>;
  children(data: Value): ReactNode;
}): ReactNode {
  if (from.error) return <Failure error={from.error} />;
  return from.data === undefined ? <Waiting /> : children(from.data);
}

interface EmptyProps {
  readonly icon: IconName;
  readonly title: string;
  /** What to type in a terminal. */
  readonly commands?: readonly string[];
  readonly children?: ReactNode;
}

export function Empty({ icon, title, commands, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
      {commands && <pre className="code">{commands.join("\n")}</pre>}
    </div>
  );
}

export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value !== undefined && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** A part of the page that scrolls, by keyboard too. */
export function Scroller({
  label,
  children,
  className = "",
}: {
  label: string;
  children: ReactNode;
  className?: string;
}): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls by keyboard only what can take the focus.
    <section className={`scroller ${className}`} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}
