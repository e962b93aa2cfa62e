"""The process that infers macros, so that the gateway's calls never wait for it."""

from pcmcp import tasks
from pcmcp.errors import PcmcpError
from pcmcp.wire.jobs import serve_jobs
from pcmcp_automcp.inference.miner import Miner
from pcmcp_automcp.proposals import Finding
from pcmcp_automcp.records import Batch, Survey, decoded
from pcmcp_automcp.scout import Delivery, Inquiry, Inventory

_CALLERS = 3


class Miners:
    def __init__(self) -> None:
        self._miners: dict[str, Miner] = {}

    async def keep(self, order: Inventory) -> list[str]:
        """Each search begins here. Only the callers searched most lately stay in memory."""
        miner = self._miners.pop(order.caller, None) or Miner()
        self._miners = dict([*self._miners.items(), (order.caller, miner)][-_CALLERS:])
        return miner.keep(order.keys)

    async def add(self, order: Delivery) -> None:
        self._miners[order.caller].add(order.key, decoded(order.batch, Batch))

    async def find(self, order: Inquiry) -> tuple[list[Finding], Survey]:
        return self._miners[order.caller].search(order.schemas, order.last)


if __name__ == "__main__":
    miners = Miners()
    tasks.run(serve_jobs({"keep": miners.keep, "add": miners.add, "find": miners.find}, PcmcpError))
