"""The process that runs commands, and drives Chromium and adb. It knows nothing but what each job brings."""

import contextlib

from pcmcp_apps.driving.android import Android
from pcmcp_apps.driving.terminal import run_command
from pcmcp_apps.driving.web import Web
from pcmcp_apps.model import AppError

from pcmcp import tasks
from pcmcp.wire.jobs import serve_jobs


async def main() -> None:
    async with contextlib.aclosing(Web()) as web:
        await serve_jobs({"run": run_command, "web": web.act, "android": Android().act}, AppError)


if __name__ == "__main__":
    tasks.run(main())
