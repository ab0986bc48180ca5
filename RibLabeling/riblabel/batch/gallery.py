"""A batch's gallery: one page that needs no server, script or network."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from riblabel.batch.case import SUMMARY
from riblabel.batch.job import Findings, Outcome
from riblabel.io.atomic import replacing
from riblabel.io.results import FILES, OVERVIEW

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>RibLabeling batch</title>
<style>
body { margin: 0 auto; max-width: 1800px; padding: 8px 24px; background: #15171a; color: #e6e6e6;
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
a { color: #8ec5ff }
nav a, figcaption a { margin-right: 1em }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 360px), 1fr)); gap: 16px }
figure { margin: 0; background: #22262b; border-top: 3px solid #3d444d }
@media (min-width: 820px) { figure.CT { grid-column: span 2 } }
#check figure { border-color: #ffbe3c }
img { display: block; width: 100%; height: 340px; object-fit: contain; background: #000 }
figcaption { padding: 8px 12px }
figcaption p { margin: 4px 0 }
.doubt { color: #ffbe3c }
small, footer { color: #a0a6ad }
th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: top }
th { min-width: 12em }
footer { margin: 32px 0 }
</style>
<h1>RibLabeling batch</h1>
"""


def write_gallery(outcomes: Sequence[Outcome], path: Path) -> None:
    """Cases to check come first, those with doubtful ribs and the lowest confidence at the top."""
    results = [(outcome, outcome.findings) for outcome in outcomes if outcome.findings]
    to_check = sorted(
        ((outcome, found) for outcome, found in results if found.needs_review),
        key=lambda pair: (not pair[1].doubtful, not pair[1].not_found, pair[1].lowest_confidence or 0),
    )
    cards, table = '<div class="cards">\n{}\n</div>', "<table>\n{}\n</table>"
    sections = [
        ("check", "To check", cards, [_card(*pair) for pair in to_check]),
        ("failed", "No result", table, [_line(outcome) for outcome in outcomes if not outcome.findings]),
        ("plain", "Nothing flagged", cards, [_card(*pair) for pair in results if not pair[1].needs_review]),
    ]
    links = "".join(f'<a href="#{key}">{title}: {len(items)}</a>' for key, title, _, items in sections if items)
    page = [_HEAD, f'<nav>{links}<a href="{SUMMARY}">{SUMMARY}</a></nav>']
    for key, title, frame, items in sections:
        if items:
            page += [f'<section id="{key}"><h2>{title}</h2>', frame.format("\n".join(items)), "</section>"]
    page.append("<footer>Research software, not a medical device.</footer>\n</html>\n")
    with replacing(path) as draft:
        draft.write_text("\n".join(page), encoding="utf-8", errors="replace")


def _card(outcome: Outcome, found: Findings) -> str:
    name, folder = escape(outcome.case.name), f"./{quote(outcome.case.name, safe='')}"
    doubts = [f"Doubtful: {' '.join(found.doubtful)}"] if found.doubtful else []
    doubts += [f"Not found: {' '.join(found.not_found)}"] if found.not_found else []
    facts = f"{found.modality}, {found.counts[0]} left and {found.counts[1]} right"
    if found.lowest_confidence is not None:
        facts += f", lowest confidence {found.lowest_confidence:.2f}"
    lines = [f"<b>{name}</b> <small>{facts}</small>"]
    if outcome.status == "corrected":
        lines.append("<p>Corrected; the picture may show the result before that.</p>")
    lines += [f'<p class="doubt">{escape(doubt)}</p>' for doubt in doubts]
    lines += [f"<p>{escape(warning)}</p>" for warning in found.warnings]
    lines.append("<p>" + "".join(f'<a href="{folder}/{file}">{file}</a>' for file in FILES[:2]) + "</p>")
    picture = f'<a href="{folder}/{OVERVIEW}"><img loading="lazy" src="{folder}/{OVERVIEW}" alt="Ribs of {name}"></a>'
    return f'<figure class="{found.modality}">{picture}<figcaption>{"".join(lines)}</figcaption></figure>'


def _line(outcome: Outcome) -> str:
    return f"<tr><th>{escape(outcome.case.name)}</th><td>{escape(outcome.reason)}</td></tr>"
