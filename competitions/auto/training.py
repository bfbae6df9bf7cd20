"""Picks the search that suits the data, and runs it until the time is up or the user stops it."""

import time

from competitions.auto.budget import BudgetedTraining
from competitions.auto.candidate import Candidate, Config
from competitions.auto.candidates import Candidates
from competitions.auto.draws import Draws
from competitions.auto.ensemble import Ensemble
from competitions.auto.families import Table
from competitions.auto.notes import Notes
from competitions.auto.search import Search
from competitions.auto.table_inputs import TableInputs
from competitions.auto.table_members import TableMembers
from competitions.auto.table_search import TableSearch
from competitions.auto.timing import width_of
from competitions.auto.workers import first_pool, search_pool
from framework.messages import say
from framework.processes import interrupt_is_answered
from framework.threads import available_cores

MOST_USEFUL_CORES = 8


def train_until(end: float, ensemble: Ensemble, candidates: Candidates, budget: float) -> dict[str, Config]:
    """The configs of the members that have been trained, in the order that they were chosen."""
    experiment, task = ensemble.experiment, ensemble.task
    experiment.jobs.check(experiment.hardware.devices)
    notes = Notes(experiment, budget, task.fingerprint(), len(ensemble.test[task.name]))
    training = BudgetedTraining(ensemble, _search(ensemble, candidates, notes, budget), notes)
    with first_pool(experiment, notes.has_died) as pool:
        training.cover_the_test(pool, end)
    try:
        with search_pool(experiment, task, end - time.monotonic(), notes.has_died) as pool:
            training.spend(pool, end)
    except KeyboardInterrupt:
        interrupt_is_answered()
        say("Stopped. The run is finished with the members so far, and the same command goes on from here.")
    return {name: ensemble.members[name] for name in notes.records if name in ensemble.members}


def _search(ensemble: Ensemble, candidates: Candidates, notes: Notes, budget: float) -> Search:
    own = {name: member for name, member in ensemble.experiment.components.members.items() if member}
    for name in list(notes.failures):
        if name in own:  # its code may have been mended
            del notes.failures[name]
        else:
            say(f"{name}: left out, as before. {notes.failures[name]}")
    listed = [Candidate(name, -2, dict(member), origin={"is_own": True}) for name, member in own.items()]
    listed += candidates.ranked()
    if not (views := candidates.searched_views):
        return Search(listed, notes)
    task, outputs = ensemble.task, 1 if candidates.target.rules.has_positive_class else candidates.outputs
    inputs, core_seconds = TableInputs(task, views, outputs), budget * min(available_cores(), MOST_USEFUL_CORES)
    table = Table(views, len(task), width_of(task, views), outputs, inputs.codes, core_seconds, candidates.metric)
    members = TableMembers(table, inputs, notes)
    draws = Draws(members, ensemble.scoreboard, ensemble.experiment.seeds)
    return TableSearch(listed, members, draws, candidates.is_table_alone)
