"""The questions that shape a plan, and the consent that it needs."""

from collections.abc import Collection, Sequence

import click

from pcmcp.catalog.manifests import Manifest, builtin_manifests, manifest_for
from pcmcp.catalog.recipes import Variable
from pcmcp.cli.authority import Operator, is_at_terminal
from pcmcp.cli.terminal import read_line
from pcmcp.config.model import GrantTerms
from pcmcp.errors import PcmcpError
from pcmcp.text import harmless
from pcmcp.vault.grants import in_words
from pcmcp.vault.password import has_password
from pcmcp.vault.scrub import MIN_SECRET_LENGTH
from pcmcp_hosts.applying import apply, check
from pcmcp_hosts.entries import as_model, launch_of
from pcmcp_hosts.importing import floating_packages, pin
from pcmcp_hosts.plans import VAULT, Plan

_COLOURS = {"+": "green", "-": "red", "~": "yellow"}
_DEEDS = {"post": "post to people", "merge": "merge"}
"""The capabilities that `init` offers, by their last word."""


class Conversation:
    def __init__(self, plan: Plan, *, dry_run: bool, yes: bool = False, password_stdin: bool = False) -> None:
        self._plan = plan
        self._dry_run = dry_run
        self._yes = yes
        self._password_stdin = password_stdin
        self._operator = Operator(plan.vault, password_stdin)
        self._may_ask = is_at_terminal() and not (dry_run or yes or password_stdin)

    async def check_standing(self) -> None:
        """Turns away whoever could not consent in the end. A piped password is left for then."""
        if not (self._dry_run or self._password_stdin):
            await self._operator.check_standing()

    async def offer_pins(self, names: Sequence[str], wanted: bool | None, *, asking: bool = False) -> None:
        if not (packages := floating_packages(self._plan, names)):
            return
        floating = f"These run the newest release of their package, whatever it does: {', '.join(packages)}."
        if wanted is None and asking and self._may_ask:
            wanted = self._is_yes(f"{floating}\nPin them to today's versions?")
        if wanted:
            click.echo("Looking up the versions...", err=True)
            await pin(self._plan, packages)
        elif wanted is None:
            self._plan.notes.append(f"{floating} To pin them to today's versions, use --pin.")

    def ask_for_secrets(self, names: Sequence[str]) -> None:
        """VS Code keeps the values of its inputs where no other program can read them."""
        plan = self._plan
        for name in names if self._may_ask else ():
            for secret in plan.missing_secrets(launch_of(plan.config.servers[name])):
                value = self._operator.hidden_text(
                    harmless(f"{name} needs the secret {secret} (Enter to set it later): ")
                )
                if len(value.strip()) >= MIN_SECRET_LENGTH:
                    plan.new_secrets[secret] = value
                    plan.say(VAULT, f"+ {secret}, for {name}")

    def ask_for_variable(self, variable: Variable) -> str:
        prompt = f"{variable.name}, {variable.description}: "
        if not self._may_ask:
            return ""
        return (self._operator.hidden_text(prompt) if variable.secret else read_line(prompt).text).strip()

    def choose_writers(self, names: Sequence[str], chosen: Collection[str]) -> None:
        config = self._plan.config
        if unknown := sorted(set(chosen) - {"*", *config.servers}):
            raise PcmcpError(
                f"--write names {unknown[0]}, which is not among the servers: {', '.join(config.servers)}."
            )
        undecided = [name for name in names if "allow" not in config.servers[name]]
        if undecided and self._may_ask and not chosen:
            click.echo(
                "Your servers' reads run at once, and destructive calls always wait for you. Writes are your choice.",
                err=True,
            )
            chosen = [name for name in undecided if self._is_yes(f"May {self._introduced(name)} write without asking?")]
        elif undecided and not chosen:
            self._plan.notes.append("Each write will wait for your approval. To let a server write, use --write NAME.")
        for name in config.servers.copy():
            is_chosen = name in chosen or ("*" in chosen and name in undecided)
            if is_chosen and config.servers[name].get("allow") != "write":
                config.set(name, "allow", "write")
                self._plan.say(config.path, f"~ {name}: may write without asking")

    def offer_grants(self, names: Sequence[str], chosen: Collection[str]) -> None:
        """Posting and merging need a grant of their own, whatever a server's `allow`."""
        plan = self._plan
        users = self._users_of_capabilities(names)
        if unknown := sorted(set(chosen) - set(users)):
            offered = ", ".join(users) or "none"
            raise PcmcpError(f"--grant names {unknown[0]}, which these servers do not need. They need: {offered}.")
        standing = [grant.terms for grant in plan.grants]
        for capability, servers in users.items():
            if (terms := GrantTerms(capability)) in standing:
                continue
            writers = ", ".join(name for name in servers if plan.config.servers[name].get("allow") == "write")
            deed = _DEEDS[capability.rpartition(".")[2]]
            is_asked = writers and self._may_ask and not chosen
            if capability in chosen or (is_asked and self._is_yes(f"May {writers} also {deed} without asking?")):
                plan.new_grants.append(terms)
                plan.say(VAULT, f"+ a grant of {in_words(terms)}")
            elif writers and not is_asked:
                command = plan.vault.home.command("grant", capability)
                plan.notes.append(f"To {deed}, {writers} will wait for your approval. To allow it, run: {command}")

    def mention_closed_builtins(self) -> None:
        """Their reads wait too, which would come as a surprise after what is said of the person's own servers."""
        plan = self._plan
        for origin, policy in plan.config.builtins.items():
            manifest = builtin_manifests()[origin]
            if (policy.allow or manifest.allow) == "none":
                command = plan.vault.home.command("grant", f"{origin}.write")
                plan.notes.append(
                    f"{origin} is built in. {manifest.description} Each of its calls waits for you, unless you run: "
                    f"{command}"
                )

    async def conclude(
        self, action: str, next_step: str, *, confers_authority: bool = True, backups_first: bool = True
    ) -> None:
        plan = self._plan
        check(plan)
        self._show()
        if self._dry_run:
            return click.echo("This was a dry run, so nothing was changed.")
        if plan.is_empty:
            await self._operator.check_standing()
            return click.echo("There is nothing to change.")
        if confers_authority and self._yes and not await plan.vault.store.read(has_password):
            await self._operator.check_standing()
        elif confers_authority:
            await self._operator.confirm("Make these changes?")
        plan.notes.clear()
        await apply(plan, action, backups_first=backups_first)
        return click.echo(harmless("\n".join([*plan.notes, f"Done. {next_step}".strip()]), keep="\n"))

    def _show(self) -> None:
        for about, lines in self._plan.lines.items():
            if lines:
                click.secho(harmless(f"In {about}:"), bold=True)
            for line in lines:
                click.secho(f"  {harmless(line)}", fg=_COLOURS.get(line[0]))
        for note in (*self._plan.notes_on_servers(), *dict.fromkeys(self._plan.notes)):
            click.echo(harmless(f"Note: {note}"))

    def _manifest(self, name: str) -> Manifest:
        return manifest_for(as_model(launch_of(self._plan.config.servers[name])))

    def _users_of_capabilities(self, names: Sequence[str]) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for name in names:
            needs = {need for rule in self._manifest(name).tools.values() for need in rule.requires_grant}
            for capability in sorted(need for need in needs if need.rpartition(".")[2] in _DEEDS):
                users.setdefault(capability, []).append(name)
        return users

    def _introduced(self, name: str) -> str:
        description = self._manifest(name).description
        return f"{name} ({description.rstrip('.')})" if description else name

    def _is_yes(self, question: str) -> bool:
        return read_line(harmless(f"{question} [y/N] ", keep="\n")).text.strip().lower() in ("y", "yes")
