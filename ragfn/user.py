"""`ragfn user`: everything that is kept about one user."""

import asyncio
import sys

import typer

from contracts.erasure import Inventory
from ragfn.console import console, print_backends, write_result
from shared.application import Application
from shared.erasure.users import UserData, as_json, user_id_from
from shared.errors import RagfnError
from shared.wiring.erasure import stores_of


async def export_user(application: Application, oid: str) -> None:
    export = await (await _user(application, oid)).export()
    kept = export.conversations, export.uploads, export.commands, export.reports
    if not (any(kept) or export.settings_saves):
        console.print(f"Nothing is kept about {export.user_id}.")
    write_result(as_json(export))


async def erase_user(application: Application, oid: str, *, confirmed: bool) -> None:
    user = await _user(application, oid)
    inventory = await user.inventory()
    write_result(_described(user.user_id, inventory))
    audit = (await application.services()).settings.audit
    if audit.audit_sensitive_content_enabled:
        write_result("The audit trail stays, with what AUDIT_SENSITIVE_CONTENT_FIELDS captured.\n")
    if not confirmed:
        if not sys.stdin.isatty():
            raise RagfnError("Nothing was erased. To go ahead, add --yes.")
        if not await asyncio.to_thread(typer.confirm, "Erase it for good?", err=True):
            raise RagfnError("Nothing was erased.")
    try:
        await user.erase(inventory.holdings)
    except RagfnError as error:
        raise RagfnError(f"{error} The erasure is unfinished: run this command again.") from None
    write_result("Erased.\n")


def _described(user_id: str, inventory: Inventory) -> str:
    held = inventory.holdings
    lines = [
        f"To erase of {user_id}:",
        f"  Conversations                {held.conversations:,} "
        f"({held.deleted_conversations:,} deleted)",
        f"  Feedback                     {held.feedback:,}",
        f"  Uploads                      {held.uploads:,} "
        f"({held.shared_uploads:,} shared with others, who keep them)",
        f"  Queued or poisoned commands  {held.commands:,}",
        f"  Reports that name the user   {held.reports:,} (their numbers stay)",
    ]
    if held.settings_saves:
        lines.append(f"  Saves of settings            {held.settings_saves:,} (the changes stay)")
    if inventory.last_erased_at:
        lines.append(f"This user was last erased at {inventory.last_erased_at:%Y-%m-%d %H:%M} UTC.")
    elif not any(held.model_dump().values()):
        lines.append("Nothing was found. Is that the user's object id?")
    if inventory.foundry_threads:
        lines.append("Foundry keeps its own copy of these. Note them, and delete them there:")
        lines += (f"  {thread}" for thread in inventory.foundry_threads)
    return "\n".join(lines) + "\n"


async def _user(application: Application, oid: str) -> UserData:
    user_id, services = user_id_from(oid), await application.services()
    print_backends(services, "history", "queues")
    if services.backends.retrieval in ("ai_search", "foundry_iq"):
        print_backends(services, "retrieval")
    return UserData(await stores_of(services), user_id)
