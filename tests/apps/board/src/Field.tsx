import { useId, type ComponentProps } from "react";

export function Field({ label, ...rest }: { label: string } & ComponentProps<"input">) {
  const id = useId();
  return (
    <p>
      <label htmlFor={id}>{label}</label>
      <input id={id} {...rest} />
    </p>
  );
}
