"""What `pcmcp doctor` says of the desktop. It sends no input, and names no window."""

from pcmcp.config.model import Config
from pcmcp.text import counted
from pcmcp_desktop.backend import open_backend
from pcmcp_desktop.model import DesktopError


async def diagnose(config: Config | None = None) -> list[tuple[bool, str]]:
    try:
        backend = await open_backend()
    except DesktopError as error:
        return [(False, str(error))]
    findings = []
    try:
        windows = await backend.windows()
        readable = [window for window in windows if not window.trouble]
        findings.append((True, f"The accessibility tree can be read in {counted(len(readable), 'window')}."))
        if bare := sorted({window.app for window in windows if window.trouble == "no accessibility tree"}):
            advice = (
                "Start Qt applications with QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1, and Chromium or Electron with "
                "--force-renderer-accessibility."
            )
            findings.append((True, f"These show no tree: {', '.join(bare)}. {advice}"))
        await backend.screen().capture()
        findings.append((True, "The screen can be reached, for screenshots, the pointer and the keyboard."))
    except DesktopError as error:
        findings.append((False, str(error)))
    finally:
        await backend.aclose()
    return findings
