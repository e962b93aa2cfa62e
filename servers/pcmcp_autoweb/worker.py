"""The process that fetches, parses and renders. It knows nothing but what each job brings."""

import contextlib

from pcmcp_net.messages import WebError

from pcmcp import tasks
from pcmcp.wire.jobs import Job, serve_jobs
from pcmcp_autoweb.discovering import Discoverer
from pcmcp_autoweb.live.browsers import Browsers
from pcmcp_autoweb.visiting import Visitor


async def main() -> None:
    async with contextlib.aclosing(Browsers()) as browsers:
        visitor = Visitor(browsers)
        jobs: dict[str, Job] = {
            "discover": Discoverer(browsers).discover,
            "navigate": visitor.navigate,
            "submit": visitor.submit,
            "operate": visitor.operate,
            "depart": visitor.depart,
        }
        await serve_jobs(jobs, WebError)


if __name__ == "__main__":
    tasks.run(main())
