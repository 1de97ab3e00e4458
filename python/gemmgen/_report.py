"""What `optimize` did."""

import re
from collections import Counter
from dataclasses import dataclass


def _table(rows: dict[str, str]) -> list[str]:
    """Layers that differ only in their blocks' numbers share a line."""
    keys = {name: (re.sub(r"\b\d+(?=\.)", "*", name), text) for name, text in rows.items()}
    counts = Counter(keys.values())
    lines = {
        key: f"{key[0]} ({counts[key]})" if counts[key] > 1 else name or "(the model)"
        for name, key in keys.items()
    }
    width = max(map(len, lines.values()), default=0)
    return [f"  {label:{width}}  {text}" for (_, text), label in lines.items()]


@dataclass(frozen=True, repr=False)
class Report:
    """The layers by their names in the model, as it was when the report was made."""

    running: dict[str, str]  # On gemmgen, and how.
    left: dict[str, str]  # On PyTorch, and why.

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"Layers on gemmgen: {len(self.running)}",
                *_table(self.running),
                f"Layers left to PyTorch: {len(self.left)}",
                *_table(self.left),
            ]
        )
