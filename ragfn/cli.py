"""The `ragfn` command. Each command imports what it needs, so that none pays for the others."""

import asyncio
import logging
import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ragfn.console import LogToConsole, ProgressDisplay, console
from ragfn.environment import environment
from ragfn.evaluation.command import evaluate
from ragfn.runner import DataDir, Docs, run_command
from shared.errors import RagfnError
from shared.loopback import is_loopback_host
from shared.text import encodable
from shared.turn.request import refuse_long_text

# Typer's own tracebacks would print local variables, and so keys.
cli = typer.Typer(
    help="Grounded, cited answers over your documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
poison = typer.Typer(help="Show and retry what the queues gave up on.", no_args_is_help=True)
cli.add_typer(poison, name="poison")
audit = typer.Typer(help="Export and check the audit trail.", no_args_is_help=True)
cli.add_typer(audit, name="audit")
user = typer.Typer(help="Export or erase what is kept about one user.", no_args_is_help=True)
cli.add_typer(user, name="user")
Oid = Annotated[str, typer.Argument(help="The user's object id in Entra.")]


@cli.command()
def serve(
    docs: Docs = None,
    data_dir: DataDir = None,
    host: Annotated[
        str, typer.Option(help="Off loopback, a credential is required.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 7071,
) -> None:
    """Run the Functions app on this machine."""
    from ragfn import serve as command

    run_command(
        lambda application: command.serve(application, host, port),
        docs,
        data_dir,
        progress=ProgressDisplay("reading", "ocr", "embedding"),
        on_loopback=is_loopback_host(host),
    )


@cli.command()
def ask(
    question: Annotated[str, typer.Argument(help="What you want to know, in quotes.")],
    docs: Docs = None,
    data_dir: DataDir = None,
    url: Annotated[str | None, typer.Option(help="Ask a running ragfn instead.")] = None,
    folder: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Search only this folder of the documents. Repeatable."),
    ] = None,
    file: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Search only this file of the documents. Repeatable."),
    ] = None,
) -> None:
    """Print one streamed, cited answer."""
    from ragfn import ask as command

    question = encodable(os.fsencode(question).decode(errors="surrogateescape"))
    refuse_long_text(question, "A question")
    if not question.strip():
        raise typer.BadParameter("The question is empty.")
    if url and (docs or data_dir):
        raise typer.BadParameter("With --url, the server chooses the documents and data folder.")
    scope = command.scope_of(folder or [], file or [])
    if url:
        asyncio.run(command.ask_server(url, question, environment(), scope))
    else:
        reading = ProgressDisplay("reading", "ocr")
        run_command(
            lambda app: command.ask_here(app, question, scope), docs, data_dir, progress=reading
        )


@cli.command()
def mcp(docs: Docs = None, data_dir: DataDir = None) -> None:
    """Be an MCP server on standard input and output."""
    from ragfn import mcp as command

    run_command(command.serve, docs, data_dir)


@cli.command()
def index(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The documents.", exists=True, file_okay=False)
    ],
    data_dir: DataDir = None,
    name: Annotated[
        str | None,
        typer.Option(help="Azure: know the folder by this name, and not by where it is."),
    ] = None,
    update_schema: Annotated[
        bool, typer.Option("--update-schema", help="Azure: add what an existing index lacks.")
    ] = False,
    remove_others: Annotated[
        bool,
        typer.Option("--remove-others", help="Azure: remove shared passages from elsewhere."),
    ] = False,
) -> None:
    """Read, split, embed and index a folder into the configured backend."""
    from ragfn import index as command

    options = command.AzureOptions(name, update_schema, remove_others)
    progress = ProgressDisplay("reading", "ocr", "embedding")
    run_command(
        lambda application: command.index(application, folder, options, progress),
        folder,
        data_dir,
        progress=progress,
        any_backend=True,
    )


@cli.command()
def read(
    file: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the passages that ragfn reads in a file, and what it could not read."""
    from ragfn import read as command

    run_command(lambda application: command.read(application, file, as_json=as_json), None, None)


cli.command("eval")(evaluate)


@cli.command()
def provision(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print them, and change nothing.")
    ] = False,
) -> None:
    """Create or update the Foundry IQ knowledge sources and knowledge base."""
    from ragfn import provision as command

    run_command(lambda application: command.provision(application, dry_run=dry_run), None, None)


def _token_option(name: str, meaning: str) -> Any:
    return typer.Option(envvar=f"RAGFN_DOCTOR_{name}", help=f"With --url: {meaning}")


@cli.command()
def doctor(
    data_dir: DataDir = None,
    url: Annotated[str | None, typer.Option(help="Check a running deployment instead.")] = None,
    question: Annotated[str, typer.Option(help="With --url: one that its documents answer.")] = "",
    token: Annotated[str, _token_option("TOKEN", "a user's access token.")] = "",
    other_token: Annotated[str, _token_option("OTHER_TOKEN", "a second user's.")] = "",
    admin_token: Annotated[str, _token_option("ADMIN_TOKEN", "a dashboard admin's.")] = "",
    service_token: Annotated[str, _token_option("SERVICE_TOKEN", "in place of the key.")] = "",
) -> None:
    """Try every dependency, or a running deployment, and name what fixes each failure."""
    from ragfn import doctor as command

    if url is None:
        if question:
            raise typer.BadParameter("--question needs --url.")
        run_command(command.doctor, None, data_dir)
        return
    from ragfn.doctor.deployment import QUESTION, check_deployment
    from ragfn.doctor.deployment.client import Tokens

    if data_dir and not data_dir.expanduser().is_dir():
        raise typer.BadParameter(f"There is no folder {data_dir}.")
    tokens = Tokens(token, other_token, admin_token, service_token)
    values = environment(data_dir=data_dir)
    asyncio.run(check_deployment(url, values, tokens, question.strip() or QUESTION))


@poison.command("list")
def list_poison(data_dir: DataDir = None) -> None:
    """List them by their ids. Their text is never shown."""
    from ragfn import poison as command

    run_command(command.list_poison, None, data_dir, stored_in=["queues"])


@poison.command("replay")
def replay_poison(
    data_dir: DataDir = None,
    wait: Annotated[
        int, typer.Option(min=0, help="Watch for this many seconds, and say what became of them.")
    ] = 0,
) -> None:
    """Put them all back on their queues."""
    from ragfn import poison as command

    replay = partial(command.replay_poison, wait_seconds=wait)
    run_command(replay, None, data_dir, stored_in=["queues"])


@poison.command("dismiss")
def dismiss_poison(
    poison_id: Annotated[str, typer.Argument(help="As `ragfn poison list` shows it.")],
    save: Annotated[Path, typer.Option(help="A new file to keep it in.", dir_okay=False)],
    data_dir: DataDir = None,
) -> None:
    """Save one to a file, user's text and all, and then remove it for good."""
    from ragfn import poison as command

    dismiss = partial(command.dismiss_poison, poison_id=poison_id.strip().lower(), file=save)
    run_command(dismiss, None, data_dir, stored_in=["queues"])


@audit.command("export")
def export_audit(data_dir: DataDir = None) -> None:
    """Export the events that no export holds yet."""
    from ragfn import audit as command

    run_command(command.export_audit, None, data_dir, stored_in=["queues"])


@audit.command("verify")
def verify_audit(data_dir: DataDir = None) -> None:
    """Check that no export has been changed or removed."""
    from ragfn import audit as command

    run_command(command.verify_audit, None, data_dir, stored_in=["queues"])


@user.command("export")
def export_user(oid: Oid, data_dir: DataDir = None) -> None:
    """Print it all as JSON."""
    from ragfn import user as command

    run_command(
        lambda application: command.export_user(application, oid),
        None,
        data_dir,
        stored_in=["history", "queues"],
    )


@user.command("erase")
def erase_user(
    oid: Oid,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Say what is kept, and then remove it for good."""
    from ragfn import user as command

    run_command(
        lambda app: command.erase_user(app, oid, confirmed=yes),
        None,
        data_dir,
        stored_in=["history", "queues"],
    )


def main() -> None:
    # An ASCII locale, or a pipe on Windows, could not hold most documents' text.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[LogToConsole()])
    try:
        cli(prog_name="ragfn")
    except RagfnError as error:
        console.print(str(error), style="red")
        raise SystemExit(1) from None
