// Dialogs, and the questions that actions ask through them.
import { type ReactNode, useEffect, useId, useRef } from "react";
import { MortiseError } from "../../../src/base/errors.ts";
import { store } from "../lib/store.ts";
import { token } from "../lib/token.ts";
import { Button, TextField } from "./controls.tsx";

interface DialogProps {
  readonly title: string;
  readonly className?: string;
  readonly children: ReactNode;
  onClose(): void;
  onSubmit?(form: FormData): void;
}

export function Dialog({ title, className, children, onClose, onSubmit }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("[required]")?.focus();
    return () => opener?.focus();
  }, []);
  return (
    <dialog ref={dialog} className={className} aria-labelledby={heading} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit?.(new FormData(event.currentTarget));
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
      </form>
    </dialog>
  );
}

interface Question {
  readonly title: string;
  readonly text: string;
  /** The button that agrees. Without one, there is nothing to decide. */
  readonly action?: string;
  /** The label of a field to fill in. */
  readonly field?: string;
  readonly code?: string;
}

const open = store<(Question & { answer(value: string | undefined): void }) | undefined>(undefined);

/** Gives undefined if the user declines, and otherwise the field's text. */
export function ask(question: Question): Promise<string | undefined> {
  open.get()?.answer(undefined);
  return new Promise((resolve) => {
    const answer = (value: string | undefined): void => {
      open.set(() => undefined);
      resolve(value);
    };
    open.set(() => ({ ...question, answer }));
  });
}

export async function confirm(question: Question): Promise<boolean> {
  return (await ask(question)) !== undefined;
}

/** Does what a button stands for. It asks for the token if the server wants it, and shows any other failure. */
export async function attempt(work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof MortiseError) || error.code !== "TokenNeeded")
      return void (await ask({ title: "That did not work", text: (error as Error).message }));
    const given = await ask({
      title: "This needs the server's token",
      text: "Open the link that 'mortise serve' printed, or enter the value of its MORTISE_TOKEN.",
      field: "Token",
      action: "Continue",
    });
    if (!given) return;
    token.set(() => given.replace(/.*#token=|[^ -~]/g, ""));
    await attempt(work);
  }
}

export function Questions(): ReactNode {
  const question = open.use();
  if (!question) return null;
  const { title, text, action, field, code, answer } = question;
  const decline = (): void => answer(undefined);
  return (
    <Dialog
      key={title}
      title={title}
      onClose={decline}
      onSubmit={(form) => answer(`${form.get("answer") ?? ""}`.trim())}
    >
      <p>{text}</p>
      {code && <pre className="code">{code}</pre>}
      {field && <TextField label={field} name="answer" required />}
      <footer>
        <Button onClick={decline}>{action ? "Go back" : "Close"}</Button>
        {action && (
          <Button type="submit" tone={field ? "primary" : "danger"}>
            {action}
          </Button>
        )}
      </footer>
    </Dialog>
  );
}
