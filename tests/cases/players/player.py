"""The Python package's part in acts.c, which is the library that the argument names."""

import collections
import ctypes
import itertools
import os
import sys
import threading
import types

import hwcounters

numbers = itertools.count()
# Python forgets a threading.local between one call from a foreign thread and the next.
threads = collections.defaultdict(
    lambda: types.SimpleNamespace(names=[], settings={}, sets={}, regions={})
)


def say(label, text):
    os.write(1, f"{label} {text}\n".encode())


def call(verb, text, number):
    own = threads[threading.get_ident()]
    if verb == "add":
        own.names.append(text)
    elif verb == "multiplex":
        own.settings["multiplex"] = True
    elif verb == "attach":
        own.settings["pid"] = int(text)
    elif verb == "start":
        names, settings, own.names, own.settings = own.names, own.settings, [], {}
        own.sets[number] = hwcounters.EventSet(names, **settings)
        own.sets[number].start()
    elif verb.startswith("stop") and number not in own.sets:
        say("error", "no set was started")
    elif verb == "stop":
        for reading in own.sets[number].stop():
            say("value", round(reading.value))
    elif verb == "stop_in_full":
        for reading in own.sets[number].stop():
            count = -1 if reading.value is None else round(reading.value)
            say("reading", f"{count} {reading.status} {reading.coverage}")
    elif verb == "destroy":
        del own.sets[number]
    elif verb == "list":
        for preset in hwcounters.presets():
            if preset.name.startswith("PAPI_") and "CUDA" not in preset.name and preset.available:
                say("preset", preset.name)
    elif verb == "check":
        (component,) = (it for it in hwcounters.components() if it.name == text)
        if not component.active:
            say("error", f"{component.reason}; {component.remedy}")
    elif verb == "push":
        region = hwcounters.region(text)
        own.regions.setdefault(text, []).append(region)
        region.__enter__()
    elif verb == "end":
        begun = own.regions.get(text) or [hwcounters.region(text)]
        begun.pop().__exit__(None, None, None)
    elif verb == "leave":
        del threads[threading.get_ident()]
    else:
        {"flush": hwcounters.flush}[verb]()


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int))
def player(verb, text, slot):
    if slot[0] < 0:
        slot[0] = next(numbers)
    try:
        call(verb.decode(), text.decode(), slot[0])
    except hwcounters.Error as error:
        say("error", error)


def give_up(unraisable):
    sys.__unraisablehook__(unraisable)
    os._exit(1)


# An exception in a callback would be printed and passed over.
sys.unraisablehook = give_up
# Each thread that waits for the interpreter wakes this often, and thousands of them may wait.
sys.setswitchinterval(1)
acts, fork = ctypes.CDLL(sys.argv[1]), ctypes.CFUNCTYPE(ctypes.c_int)(os.fork)
# Outside such a call, Python makes a thread's state anew for each callback. In 3.11 a child that is
# forked at that moment hangs in os.fork.
thread_work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
within = ctypes.CFUNCTYPE(None, thread_work, ctypes.c_void_p)(lambda work, block: work(block))
acts.fork_with(fork, within)
acts.play(player)
