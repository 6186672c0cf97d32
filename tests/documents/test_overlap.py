"""Matching a question's words in texts, which both worker threads and the event loop do."""

import threading
from concurrent.futures import ThreadPoolExecutor

from shared.documents.overlap import Overlap


def test_a_long_reading_on_one_thread_does_not_hold_up_another():
    is_reading, may_finish = threading.Event(), threading.Event()

    class SlowTexts(list):
        def __getitem__(self, place):
            is_reading.set()
            assert may_finish.wait(5), "The other thread had to wait."
            return super().__getitem__(place)

    def shares(texts):
        overlap = Overlap("travel allowance", texts)
        return [overlap.share(held) for held in overlap.held]

    with ThreadPoolExecutor(1) as worker:
        slow = worker.submit(shares, SlowTexts(["The travel allowance."]))
        assert is_reading.wait(5)
        assert shares(["The allowance for travel.", "Holidays."]) == [1, 0]
        may_finish.set()
        assert slow.result() == [1]
