"""What the page can ask for: `POST /api/MODULE/FUNCTION`, with the function's parameters as a JSON object."""

from pcmcp.console.api import activity, approvals, grants, macros, secrets, servers, shell, sites, toggles
from pcmcp.console.api.action import Action

ACTIONS = {
    action.name: action
    for module in (shell, approvals, activity, servers, grants, secrets, toggles, macros, sites)
    for action in vars(module).values()
    if isinstance(action, Action)
}
