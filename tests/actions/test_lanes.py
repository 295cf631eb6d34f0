import asyncio
import threading

from lalia.actions.custom.lanes import Lanes


async def test_closing_a_blocked_thread_leaves_no_task_behind(recwarn):
    entered, release = threading.Event(), threading.Event()

    async def block():
        entered.set()
        release.wait(30)
        return threading.current_thread(), asyncio.get_running_loop()

    lanes = Lanes(lambda: None)
    blocked = asyncio.create_task(lanes.run(block))
    await asyncio.to_thread(entered.wait, 30)
    assert await lanes.run(lambda: asyncio.sleep(0, "spare")) == "spare"
    lanes.close()
    release.set()
    thread, loop = await blocked
    await asyncio.to_thread(thread.join, 30)
    assert loop.is_closed() and not asyncio.all_tasks(loop)
    assert not [warning for warning in recwarn if "_Work.attempt" in str(warning.message)]
