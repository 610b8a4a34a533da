"""`relevance serve`: the web app, and invitations to it."""

import shlex
from contextlib import suppress
from pathlib import Path

import click

from relevance_assets.cli.shell import Shell, printable, shell_command
from relevance_assets.domain.errors import RelevanceError

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="By default the one used last, and at first 3001. With 0, a free one.",
)


@click.command("serve")
@port_option
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    show_default=True,
    help="Where to listen. With any other, everyone needs an invitation.",
)
@click.option(
    "--url",
    metavar="URL",
    help="The address that people open, such as a proxy's. Everyone then needs an invitation.",
)
@click.option("--invite", metavar="NAME", help="Print a link with which this person can label.")
@click.option(
    "--see-grades",
    is_flag=True,
    help="With --invite: they are a lead, who opens every page and settles disagreements.",
)
@click.option(
    "--labelling-only",
    is_flag=True,
    help="With --invite: they are a lead no longer. With neither option, they keep their role.",
)
@click.option("--revoke", metavar="NAME", help="End this person's link. Their labels stay.")
@click.option("--invited", is_flag=True, help="List the people who have a link.")
@shell_command
def command(
    shell: Shell,
    port: int | None,
    host: str,
    url: str | None,
    invite: str | None,
    see_grades: bool,
    labelling_only: bool,
    revoke: str | None,
    invited: bool,
) -> None:
    """Start the web app, to browse results and label items. Ctrl-C ends it.

    With --invite, --revoke or --invited, it starts nothing, and a running app follows at once.
    """
    from relevance_assets.trust import invitations

    if (invite is not None) + (revoke is not None) + invited > 1:
        raise RelevanceError("Give only one of --invite, --revoke and --invited.")
    if see_grades and labelling_only:
        raise RelevanceError("Give either --see-grades or --labelling-only.")
    sets_role = see_grades or labelling_only
    if sets_role and invite is None:
        raise RelevanceError("--see-grades and --labelling-only go with --invite NAME.")
    if invite is not None:
        _invite(shell, invite, see_grades if sets_role else None, url)
        warn_if_sharing_stopped(shell)
    elif revoke is not None:
        invitations.revoke(shell.project, revoke)
        shell.answer({"revoked": revoke}, f"{revoke}'s link no longer works. Their labels stay.")
    elif invited:
        people = invitations.listed(shell.project)
        lines = (
            f"{one.name}: {'every page' if one.sees_grades else 'labelling only'}, "
            f"since {one.created_at:%Y-%m-%d}"
            for one in people
        )
        shell.answer(
            {"invited": [one.model_dump(exclude={"secret_hash"}) for one in people]},
            "\n".join(lines) or "Nobody has a link. Make one with: relevance serve --invite NAME",
        )
        warn_if_sharing_stopped(shell)
    else:
        _start(shell, port, host, url)


def _start(shell: Shell, port: int | None, host: str, url: str | None) -> None:
    from relevance_assets.web.app.server import is_loopback, serve

    def ready(address: str, started: bool) -> None:
        lines = [f"The web app is at {address}/ {how_it_ends(started)}"]
        if url or not is_loopback(host):
            lines.append("Each person needs a link, you too: relevance serve --invite NAME")
        if not is_loopback(host) and not address.startswith("https:"):
            warning = "Links and texts travel unencrypted. Off a trusted network, use a TLS proxy."
            click.echo(printable(warning), err=True)
        shell.answer({"url": f"{address}/"}, "\n".join(lines))
        warn_if_sharing_stopped(shell)

    serve(shell.project, ready, port, host, url)


def how_it_ends(started: bool) -> str:
    return "(Ctrl-C to stop)" if started else "(it was running already)"


def warn_if_sharing_stopped(shell: Shell) -> None:
    """Invited people can't use the app that this machine alone gets."""
    from relevance_assets.project.address import is_served, last_address
    from relevance_assets.trust import invitations
    from relevance_assets.web.app.server import sharing_options

    project = shell.project
    last = last_address(project, shared=True)
    if not last.shared_url or is_served(project, shared=True):
        return
    with suppress(RelevanceError):  # a damaged list of invitations must not stop the app
        if not invitations.listed(project):
            return
    where = [] if shell.root == Path() else ["--project", str(shell.root)]
    again = shlex.join(["relevance", "serve", *where, *sharing_options(last)])
    warning = (
        f"The app that was shared at {last.shared_url} is not running, so invited people's links "
        f"don't work now. Share it again with: {again}"
    )
    click.echo(printable(warning), err=True)


def _invite(shell: Shell, name: str, sees_grades: bool | None, url: str | None) -> None:
    from relevance_assets.project.address import last_address
    from relevance_assets.trust import invitations
    from relevance_assets.web.app.server import checked_url

    project = shell.project
    shared_url = checked_url(url) if url else last_address(project, shared=True).shared_url
    invitation, secret = invitations.invite(project, name, sees_grades=sees_grades)
    link = f"{shared_url or last_address(project).url}/join#{secret}"
    if invitation.sees_grades:
        opens = "every page, with the judge's grades. For the review page alone: --labelling-only"
    else:
        opens = "the review page alone, for labelling. For every page: --see-grades"
    lines = [
        link,
        f"It opens {opens}",
        f"Send it to {name} alone. It isn't shown again, and ends their earlier link.",
    ]
    if not shared_url:
        lines.append("It works on this machine only. For others, first serve with --host or --url.")
    shell.answer(
        {"name": name, "url": link, "sees_grades": invitation.sees_grades}, "\n".join(lines)
    )
