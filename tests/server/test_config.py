import socket

import psutil
import pytest

from coterie.core.errors import InputError
from coterie.server.config import Memory, free_ports
from coterie.server.home import Ports


def test_only_a_busy_port_is_replaced():
    bolt, http = free_ports(Ports(0, 0))
    assert bolt != http
    with socket.create_server(("127.0.0.1", http)):
        ports = free_ports(Ports(bolt, http))
    assert ports.bolt == bolt
    assert ports.http not in (bolt, http)


def test_the_server_leaves_most_of_the_machine_to_others(monkeypatch):
    monkeypatch.delenv("COTERIE_DB_MEMORY", raising=False)
    memory = Memory.for_machine()
    assert memory.heap >= 512
    assert sum(memory) * 2**20 < psutil.virtual_memory().total / 2


def test_memory_can_be_chosen(monkeypatch):
    monkeypatch.setenv("COTERIE_DB_MEMORY", "1.5")
    assert Memory.for_machine() == Memory(heap=1024, page_cache=512)


@pytest.mark.parametrize("chosen", ["6g", "0.1", "-2", "nan", "1,5"])
def test_memory_that_makes_no_sense_is_refused(monkeypatch, chosen):
    monkeypatch.setenv("COTERIE_DB_MEMORY", chosen)
    with pytest.raises(InputError, match="a number of gigabytes"):
        Memory.for_machine()
