"""Draws the first loads from PostgreSQL as bars, in SVG."""

from html import escape

from results import TABLES, median

TITLES = ["PostgreSQL to PostgreSQL", "PostgreSQL to DuckDB", "PostgreSQL to Parquet"]
LINE, LABELS, BARS, WIDTH = 20, 310, 380, 760


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{style}>{escape(words)}</text>'


def draw(rows: int) -> str:
    """Their sections must have run."""
    longest = max(median(job) for title in TITLES for job in TABLES[title])
    parts = [text(12, y := LINE + 4, f"Seconds to load {rows:,} rows. Shorter is better.")]
    for title in TITLES:
        parts.append(text(12, y := y + LINE + 10, title, ' font-weight="bold"'))
        for job in sorted(TABLES[title], key=median):
            length = BARS * median(job) / longest
            colour = "#0969da" if job.name == "floodmark" else "#afb8c1"
            parts += [
                text(LABELS - 8, y := y + LINE, job.name, ' text-anchor="end"'),
                f'<rect x="{LABELS}" y="{y - 12}" width="{length:.1f}" height="15" '
                f'fill="{colour}"/>',
                text(LABELS + length + 6, y, f"{median(job):.1f}"),
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
