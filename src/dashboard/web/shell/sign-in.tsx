import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { api } from "../api/client.ts";
import { queryClient, useRead } from "../api/queries.ts";
import { FormValues } from "../lib/form.ts";
import { Button } from "../ui/button.tsx";
import { Input } from "../ui/fields.tsx";
import { Notice } from "../ui/states.tsx";
import { useDeadLink } from "./dead-link.tsx";
import { Logo } from "./logo.tsx";

/** Shown in place of any page, so that signing in leads back to it. */
export function SignIn() {
  const sso = useRead(["sign-in methods"], () => api.auth.methods()).data?.sso;
  const link = useDeadLink();
  const here = new URL(location.href);
  here.searchParams.delete("deadLink");
  // `isPending` changes only with the next render, which a double click may not wait for.
  const sent = useRef(false);
  const signIn = useMutation({
    mutationFn: (key: string) => api.auth.signIn(key).then(link.forget),
    // What was read before may have been another person's.
    onSuccess: () => queryClient.resetQueries(),
    onSettled() {
      sent.current = false;
    },
  });
  return (
    <main className="sign-in">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (sent.current) return;
          sent.current = true;
          signIn.mutate(new FormValues(event.currentTarget).text("key") ?? "");
        }}
      >
        <Logo />
        <h1>Sign in to the dashboard</h1>
        {link.message && <Notice tone="bad">{link.message} Ask for another, or sign in here.</Notice>}
        {sso && (
          <a className="button primary" href={api.auth.loginUrl(here.pathname + here.search)}>
            Continue with single sign-on
          </a>
        )}
        <Input
          required
          name="key"
          type="password"
          autoComplete="current-password"
          label="Key"
          hint="An API key, or the Worker's STINT_SECRET_KEY. It is not kept in this browser."
        />
        {signIn.error && <Notice tone="bad">{signIn.error.message}</Notice>}
        <Button type="submit" look={sso ? undefined : "primary"} label="Sign in" aria-busy={signIn.isPending} />
      </form>
    </main>
  );
}
