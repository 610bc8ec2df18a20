import { Component, type ReactNode, Suspense } from "react";
import { Button } from "./controls.tsx";
import { Empty, Waiting } from "./notices.tsx";

interface BoundaryProps {
  readonly children: ReactNode;
  /** When it changes, a part that has failed is tried again. */
  readonly resetBy?: unknown;
}

/** Stands in for a part whose code is still on its way, could not be fetched, or has failed. */
export class Boundary extends Component<BoundaryProps, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override componentDidUpdate({ resetBy }: BoundaryProps): void {
    if (this.state.error && resetBy !== this.props.resetBy) this.setState({ error: undefined });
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
