"""What has left the screen must leave the memory."""

import gc
import weakref

import pytest

from tui.core.approval import ApprovalRequest


def collected(reference):
    gc.unfreeze()  # an import in the background freezes all that lives at that moment
    gc.collect()
    return reference() is None


async def test_the_queue_lets_go_of_the_fields_of_earlier_cards(start):
    async with start() as user:
        fields = []
        for number in range(3):
            answer = user.session.workspace.approvals.ask(ApprovalRequest("call", f"Run job {number}?"))
            await user.see(f"Run job {number}?")
            fields.append(weakref.ref(user.app.screen._view.reason))
            answer.cancel()
            await user.until(lambda: not user.app.approvals.is_open)
        await user.until(lambda: collected(fields[0]))


@pytest.mark.parametrize("put_away", [False, True])
async def test_an_empty_queue_lets_go_of_its_last_card(start, put_away):
    async with start() as user:
        answer = user.session.workspace.approvals.ask(ApprovalRequest("call", "Run the job?"))
        await user.see("Run the job?")
        pending = weakref.ref(user.session.approvals[0])
        if put_away:
            await user.press("f4")
            await user.until(lambda: not user.app.approvals.is_open)
        answer.cancel()
        await user.until(lambda: collected(pending))
