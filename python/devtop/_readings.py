"""What the devices are doing, for loggers and for notebooks."""

from __future__ import annotations

from . import _program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GIB = 1 << 30
UNKNOWN = "-"
COLUMNS = ["Device", "Name", "Load", "Memory", "Temp", "Power", "State"]


def stats(devices: _program.Devices | None = None) -> dict[str, float]:
    """Return readings as a flat map of numbers, as `devtop stats --json` does.

    With no device or several, a GPU's names start with its own: "cuda:0/power_watts".
    A reading that is unknown is left out, since loggers take only numbers.
    """
    readings = _program.ask("stats", "--json", "--", *_program.device_names(devices))
    return {name: float(value) for name, value in readings.items() if value is not None}


class Snapshot(dict[str, "Any"]):
    """What `devtop list --json` prints. A notebook shows it as a table."""

    __module__ = "devtop"

    def _repr_html_(self) -> str:
        from html import escape

        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", _cells(device)) for device in self["devices"])
        caption = f"<caption>{escape(self['host'])}</caption>"
        return f"<table>{caption}<thead>{row('th', COLUMNS)}</thead><tbody>{body}</tbody></table>"

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """Give the same table as text, or a notebook would store every field beside it."""
        rows = [COLUMNS, *map(_cells, self["devices"])]
        widths = [max(map(len, column)) for column in zip(*rows)]
        printer.text("\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows))


def snapshot() -> Snapshot:
    """Return every device with its readings, processes and locks. An unknown reading is None."""
    return Snapshot(_program.ask("list", "--json"))


def _cells(device: dict[str, Any]) -> list[str]:
    def number(name: str, form: str, unit: int = 1) -> str:
        value = device.get(name)
        return UNKNOWN if value is None else form.format(value / unit)

    cells = [
        device["id"],
        device["name"],
        number("utilization_percent", "{:.0f}%"),
        number("memory_used_bytes", "{:.1f}", GIB) + "/" + number("memory_total_bytes", "{:.0f}G", GIB),
        number("temperature_celsius", "{:.0f}C"),
        number("power_watts", "{:.0f}W"),
        device.get("reason") or device["state"],
    ]
    return ["".join(filter(str.isprintable, cell)) for cell in cells]
