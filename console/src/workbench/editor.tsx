import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { Compartment, type Extension } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { type ReactNode, type RefObject, useEffect, useEffectEvent, useRef } from "react";

export interface Fault {
  readonly from: number;
  readonly to: number;
  readonly message: string;
}

interface EditorProps {
  readonly view: RefObject<EditorView | null>;
  readonly text: string;
  readonly language: Extension;
  readonly fault?: Fault;
  onChange(text: string): void;
}

const languageSlot = new Compartment();
const faultSlot = new Compartment();
const nonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";

/** The workbench takes the key wherever the focus is, and completions must not cover what it shows. */
function leaveToWorkbench(view: EditorView): boolean {
  closeCompletion(view);
  return true;
}

const basics: Extension = [
  EditorView.cspNonce.of(nonce),
  EditorView.contentAttributes.of({ "aria-label": "SQL", tabindex: "0" }),
  placeholder("SELECT …"),
  lineNumbers(),
  history(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ icons: false }),
  keymap.of([
    { key: "Mod-Enter", run: leaveToWorkbench, shift: leaveToWorkbench },
    // With no completion open, Tab leaves the editor.
    { key: "Tab", run: acceptCompletion },
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...historyKeymap,
  ]),
];

export function Editor({ view, text, language, fault, onChange }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const changed = useEffectEvent(onChange);
  const firstText = useEffectEvent(() => text);
  useEffect(() => {
    const listener = EditorView.updateListener.of(
      ({ docChanged, state }) => docChanged && changed(state.doc.toString()),
    );
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: firstText(),
      extensions: [basics, languageSlot.of([]), faultSlot.of([]), listener],
    });
    view.current = editor;
    editor.dispatch({ selection: { anchor: editor.state.doc.length } });
    editor.focus();
    return () => editor.destroy();
  }, [view]);

  useEffect(() => view.current?.dispatch({ effects: languageSlot.reconfigure(language) }), [view, language]);

  useEffect(() => {
    const editor = view.current;
    if (editor && editor.state.doc.toString() !== text)
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: text } });
  }, [view, text]);

  const { from, to = 0, message = "" } = fault ?? {};
  useEffect(() => {
    const editor = view.current;
    if (!editor) return;
    if (from === undefined) return editor.dispatch({ effects: faultSlot.reconfigure([]) });
    const underline = Decoration.mark({ class: "fault", attributes: { title: message } }).range(from, to);
    const shown = faultSlot.reconfigure(EditorView.decorations.of(Decoration.set(underline)));
    editor.dispatch({ effects: [shown, EditorView.scrollIntoView(from)] });
  }, [view, from, to, message]);

  return <div ref={parent} className="editor" />;
}
