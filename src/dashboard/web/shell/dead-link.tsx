import { useEffect } from "react";
import { useParams } from "../lib/url.ts";
import { toastNotice } from "../ui/toasts.tsx";

const PROBLEMS = new Map([
  ["used", "has already been used"],
  ["expired", "has expired"],
  ["invalid", "is incomplete, or is not this app's"],
  ["revoked", "was made by someone whose access has ended"],
]);

/** Why the sign-in link that led here did not work. The server names the problem in the address. */
export function useDeadLink() {
  const [{ deadLink = "" }, setParams] = useParams("deadLink");
  const problem = PROBLEMS.get(deadLink);
  return { message: problem && `This sign-in link ${problem}.`, forget: () => setParams({ deadLink: "" }) };
}

/** For someone who was signed in anyway, though perhaps not as whoever made the link. */
export function DeadLinkToast({ name }: { name: string }) {
  const { message, forget } = useDeadLink();
  useEffect(() => {
    if (!message) return;
    toastNotice(`${message} You are still signed in as ${name}.`);
    forget();
  });
  return null;
}
