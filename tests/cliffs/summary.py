"""What a run prints: each program's findings, and the totals."""

from collections import Counter, defaultdict

from .timing import CLIFF, WIN
from .variants import KINDS

_ALLOWED_SHARE = 0.01
_SEEDS_SHOWN = 8


def report(program, outcome, title="program"):
    """The text is that of the greatest finding's variant."""
    lines = [f"-- {title} {program.seed}"]
    lines += [f"--   FAULT {fault}" for fault in outcome.faults]
    lines += [f"--   {finding.times}: {finding.description}" for finding in outcome.findings]
    lines += [f"-- {line}" for line in outcome.arguments]
    if outcome.sizes:
        lines += [f"-- --sizes {' '.join(f'{name}={n}' for name, n in outcome.sizes.items())}"]
    lines += [str(program)]
    if outcome.findings and outcome.findings[0].text != str(program):
        own = str(program).splitlines()
        lines += ["-- The lines that differ in the fastest variant:"]
        lines += [*(line for line in outcome.findings[0].text.splitlines() if line not in own), ""]
    return "\n".join(lines)


def _ratios(outcomes):
    return [outcome.ratio for outcome in outcomes.values() if not outcome.passed_over]


def meets_the_aim(outcomes):
    """`outcomes` are by seed."""
    ratios = _ratios(outcomes)
    is_rare = sum(ratio > WIN for ratio in ratios) < _ALLOWED_SHARE * len(ratios)
    return is_rare and max(ratios) <= CLIFF


def summary(outcomes):
    ratios, everyone = _ratios(outcomes), outcomes.values()
    wins = sum(ratio > WIN for ratio in ratios)
    reasons = Counter(outcome.passed_over for outcome in everyone if outcome.passed_over)
    fates = sum((outcome.fates for outcome in everyone), Counter())
    rows = [(len(outcomes), "programs")]
    rows += [(count, f"passed over, which {reason}") for reason, count in reasons.most_common()]
    for kind in KINDS:
        own = Counter({fate: count for (of, fate), count in fates.items() if of == kind})
        timed = own.pop("timed", 0)
        rest = "".join(f"; {count} {fate}" for fate, count in own.most_common())
        rows += [(timed, f"`{kind}` variants timed{rest}")]
    rows += [
        (sum(bool(outcome.faults) for outcome in everyone), "programs with a fault not of speed"),
        (len(ratios), "programs timed"),
        (wins, f"with a win over {WIN} times: {wins / max(1, len(ratios)):.1%}"),
        (sum(ratio > CLIFF for ratio in ratios), f"with a win over {CLIFF} times"),
    ]
    lines = [f"{count:>7,}  {label}" for count, label in rows]
    if groups := _groups(outcomes):
        lines += ["", f"{'variant':<36}programs  over {CLIFF}  seeds, the worst first"]
    for group, by_seed in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])):
        worst = sorted(by_seed, key=by_seed.get, reverse=True)[:_SEEDS_SHOWN]
        seeds = ", ".join(f"{seed} ({by_seed[seed]:.1f})" for seed in worst)
        cliffs = sum(ratio > CLIFF for ratio in by_seed.values())
        lines += [f"{group:<36}{len(by_seed):>8}{cliffs:>8}  {seeds}"]
    return "\n".join(lines)


def _groups(outcomes):
    """By group and seed, the greatest ratio."""
    groups = defaultdict(dict)
    for seed, outcome in outcomes.items():
        for finding in outcome.findings:
            by_seed = groups[finding.group]
            by_seed[seed] = max(by_seed.get(seed, 0), finding.times.ratio)
    return groups
