import { LogOut, Menu, Moon, Sun, X } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { usePendingCount } from "../approvals/pending.ts";
import { sentence } from "../lib/format.ts";
import { toggleTheme, useTheme } from "../lib/theme.ts";
import { Button } from "../ui/button.tsx";
import { toastFailure } from "../ui/toasts.tsx";
import { GoTo } from "./go-to.tsx";
import { Logo } from "./logo.tsx";
import { useSections } from "./sections.ts";

/** On a phone it is a bar, which opens into the menu. */
export function Sidebar() {
  const [open, setOpen] = useState(false);
  const [path] = useLocation();
  const pending = usePendingCount();
  const groups = Map.groupBy(useSections(), ({ group }) => group);
  return (
    <aside className="sidebar" data-open={open}>
      <div className="brand">
        <Logo />
        <GoTo />
        <Button
          bare
          look="quiet"
          className="menu"
          label="Menu"
          icon={open ? X : Menu}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        />
      </div>
      <nav aria-label="Pages">
        {[...groups].map(([group, sections]) => (
          <div key={group}>
            {group && <p>{group}</p>}
            {sections.map(({ name, href, icon: Icon }) => (
              <Link
                key={href}
                href={href}
                aria-current={href === `/${path.split("/")[1]}` ? "page" : undefined}
                onClick={() => setOpen(false)}
              >
                <Icon />
                {name}
                {href === "/approvals" && pending && <span className="count">{pending}</span>}
              </Link>
            ))}
          </div>
        ))}
      </nav>
      <Account />
    </aside>
  );
}

function Account() {
  const { name, role } = useViewer();
  const dark = useTheme() === "dark";
  const signOut = () => api.auth.signOut().then(() => location.reload(), toastFailure);
  return (
    <div className="account">
      <div>
        <strong title={name ?? undefined}>{name}</strong>
        <small>{sentence(role ?? "")}</small>
      </div>
      <Button
        bare
        look="quiet"
        label={dark ? "Light theme" : "Dark theme"}
        icon={dark ? Sun : Moon}
        onClick={toggleTheme}
      />
      <Button bare look="quiet" label="Sign out" icon={LogOut} onClick={signOut} />
    </div>
  );
}
