import { Component, type ReactNode, Suspense } from "react";
import { Button } from "./controls.tsx";
import { Empty, Waiting } from "./notices.tsx";

/** Stands in for a part whose code is still on its way, could not be fetched, or has failed. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return <Suspense fallback={<Waiting />}>{this.props.children}</Suspense>;
    return (
      <Empty icon="alert" title="This part could not be shown">
        <p role="alert">{error.message}</p>
        <Button onClick={() => location.reload()}>Reload the page</Button>
      </Empty>
    );
  }
}
