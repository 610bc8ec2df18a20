// Buttons and fields.
import { type ComponentProps, type ReactNode, useId } from "react";
import { Icon, type IconName } from "./icon.tsx";

interface ButtonProps extends ComponentProps<"button"> {
  readonly icon?: IconName;
  readonly tone?: "primary" | "danger" | "quiet";
}

export function Button({ icon, tone, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button type="button" className={`button ${tone ?? ""}`} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string }): ReactNode {
  return <Button className="button quiet square" aria-label={label} title={label} {...rest} />;
}

interface ChoiceProps<Value extends string> {
  readonly label: string;
  readonly value: Value;
  /** Each value's title. */
  readonly options: Readonly<Partial<Record<Value, string>>>;
  onChange(value: NoInfer<Value>): void;
}

/** Radio buttons underneath, so that the arrow keys work. */
export function Switch<Value extends string>(props: ChoiceProps<Value> & { look?: "tabs" }): ReactNode {
  const { label, value, options, onChange, look = "segments" } = props;
  const name = useId();
  return (
    <div className={look} role="radiogroup" aria-label={label}>
      {(Object.entries(options) as [Value, string][]).map(([each, title]) => (
        <label key={each}>
          <input type="radio" name={name} checked={each === value} onChange={() => onChange(each)} />
          {title}
        </label>
      ))}
    </div>
  );
}

export function Select<Value extends string>({ label, value, options, onChange }: ChoiceProps<Value>): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.target.value as Value)}>
        {(Object.entries(options) as [Value, string][]).map(([each, title]) => (
          <option key={each} value={each}>
            {title}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Options whose titles are their values. */
export function named(values: readonly string[]): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, value]));
}

interface TextProps extends Omit<ComponentProps<"input">, "onChange"> {
  readonly label: string;
  onChange?(value: string): void;
}

export function TextField({ label, onChange, ...rest }: TextProps): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <input spellCheck={false} autoComplete="off" onChange={(event) => onChange?.(event.target.value)} {...rest} />
    </label>
  );
}

export function Search({ label, onChange, value }: TextProps): ReactNode {
  return (
    <label className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onChange={(event) => onChange?.(event.target.value)}
      />
    </label>
  );
}
