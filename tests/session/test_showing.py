"""What the user is told beside the conversation."""

from tests.support.project import write
from tests.support.waiting import until


async def test_a_mention_of_no_file_is_pointed_out(start, model_server, workspace):
    write(workspace / "cart.py", "total = 1\n")
    session = await start()
    await session.submit("Ask @anna about @cart.py, @crat.py and @src/tax. Keep @cache(1.5) and @db:a/b")
    assert session.notices == "No such file, so not attached: crat.py, src/tax"
    assert "total = 1" in model_server.requests[0]["messages"][-1]["content"]


async def test_the_windows_use_includes_the_prompt_after_a_resume_and_a_switch(start, model_server):
    session = (session := await start(interactive=True))
    await session.submit("Hello")
    name, floor = session.id, session.used_tokens // 2
    session.new_conversation()
    assert session.used_tokens < floor
    await session.resume(name)
    await until(lambda: session.used_tokens > floor)
    await session.set_model(model="other")
    await until(lambda: session.used_tokens > floor)
    assert len(model_server.requests) == 1
