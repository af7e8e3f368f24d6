"""Hosts with a network namespace each, between which every packet is late.

Not every kernel has netem. So each host has a TUN device, and a thread of this process carries the packets."""
import ctypes
import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from harness.measure import execute
from harness.settings import BenchError

SUBNET = "10.78.0"
HEAD = f"{SUBNET}.1"  # The sandbox itself, where schedulers and clients run.
MTU = 65_000  # Large packets keep the carrying cheap.
CLONE_NEWNET, TUNSETIFF, IFF_TUN_NO_PI = 0x4000_0000, 0x4004_54CA, 0x1001
LAST_BYTE_OF_DESTINATION = 19


@dataclass(frozen=True)
class Host:
    address: str
    enter: tuple[str, ...]  # What to put before a command, to run it there.


def _attach(stack: ExitStack, address: str) -> int:
    """Makes a device in the calling thread's namespace."""
    device = os.open("/dev/net/tun", os.O_RDWR)
    stack.callback(os.close, device)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"late0", IFF_TUN_NO_PI))
    for step in (f"address add {address}/24 dev late0", f"link set late0 mtu {MTU} up", "link set lo up"):
        execute(["ip", *step.split()])
    return device


def _make_host(stack: ExitStack, address: str) -> tuple[Host, int]:
    """Moves the calling thread to a new namespace, which a descriptor then keeps."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET):
        raise BenchError("no network namespace could be made")
    namespace = stack.enter_context(open("/proc/thread-self/ns/net")).fileno()
    return Host(address, ("nsenter", f"--net=/proc/{os.getpid()}/fd/{namespace}")), _attach(stack, address)


def _carry(devices: Mapping[int, int], delay_seconds: float, stop: threading.Event) -> None:
    travelling: deque[tuple[float, bytes]] = deque()
    while not stop.is_set():
        wait = max(0, travelling[0][0] - time.monotonic()) if travelling else 0.1
        for device in select.select(devices.values(), [], [], wait)[0]:
            packet = os.read(device, MTU)
            travelling.append((time.monotonic() + delay_seconds, packet))
        while travelling and travelling[0][0] <= time.monotonic():
            packet = travelling.popleft()[1]
            with suppress(KeyError):  # It is for no host, as IPv6's announcements are.
                os.write(devices[packet[LAST_BYTE_OF_DESTINATION]], packet)


@contextmanager
def delayed_hosts(count: int, delay_seconds: float) -> Iterator[tuple[Host, ...]]:
    """The delay is that of one way, among these hosts and between them and HEAD."""
    with ExitStack() as stack:
        devices, hosts = {1: _attach(stack, HEAD)}, []
        for number in range(2, 2 + count):
            with ThreadPoolExecutor(1) as mover:
                host, devices[number] = mover.submit(_make_host, stack, f"{SUBNET}.{number}").result()
            hosts.append(host)
        stop = threading.Event()
        carrier = threading.Thread(target=_carry, args=(devices, delay_seconds, stop))
        carrier.start()
        stack.callback(carrier.join)
        stack.callback(stop.set)
        yield tuple(hosts)
