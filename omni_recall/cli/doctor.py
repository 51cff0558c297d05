"""Everything that `doctor` looks at."""

from omni_recall.agents.health import check_hooks, check_registrations
from omni_recall.api.health import attempt
from omni_recall.resident import control
from omni_recall.resident.call import Call
from omni_recall.results import Check


def examine(call: Call) -> list[Check]:
    checks = [attempt("settings", lambda: f"read from {call.memory.settings.config_folder}")]
    if checks[0].ok:
        checks += call.memory.check()
        checks += check_registrations(call.console, call.memory.settings)
    checks += check_hooks(call.console)
    running = "; ".join(
        f"running as process {status['pid']}, {status['calls']} calls in {status['seconds']} s"
        for status in control.statuses(call.console)
    )
    return [*checks, Check("resident process", True, running or "not running")]
