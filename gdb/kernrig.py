"""The script that `kernrig shell --gdb` loads into gdb.

harness/workflows/shell/gdb-session.ts is at the other end of descriptor 3,
and answers each line with an empty one.
"""
import importlib
import json
import os
import struct
import sys

import gdb
import gdb.unwinder

CHANNEL = 3
SHF_ALLOC = 2
# The offset of the name in struct module, after the state and a list head.
NAME_OFFSET = 24
ENTRIES = ("asm_exc_", "asm_sysvec_", "asm_common_interrupt", "entry_SYSCALL_64")
# Sections that are not in the guest's memory go here. At address 0, gdb would show NULL as one of their symbols.
UNUSED_ADDRESS = 0x4321 << 48
KERNEL_CS = 0x10
# The start of x86's struct pt_regs.
PT_REGS = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp".split()


def tell(message):
    os.write(CHANNEL, (json.dumps(message) + "\n").encode())
    os.read(CHANNEL, 1)


def say(text):
    gdb.write("kernrig: %s\n" % text)


def quoted(path):
    return '"%s"' % path.replace("\\", "\\\\").replace('"', '\\"')


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size))


def text_at(data, offset):
    return data[offset:data.index(b"\0", offset)].decode()


def is_x86():
    return "x86-64" in gdb.selected_inferior().architecture().name()


def loaded_sections(header, table):
    """Returns the address of each loaded section of a module, given its ELF header and section table."""
    count, names_index = struct.unpack("<HH", read(header + 60, 4))
    rows = list(struct.iter_unpack("<I4xQQ8xQ24x", read(table, count * 64)))
    names = read(rows[names_index][2], rows[names_index][3])
    return {text_at(names, name): address for name, flags, address, size in rows if flags & SHF_ALLOC and size}


class ModuleLoads(gdb.Breakpoint):
    """Loads a module's symbols once its addresses are known, before its init function runs.

    It uses no kernel types, because most of kernrig's kernels have only line tables.
    """

    def __init__(self, address, files):
        super().__init__("*" + address, internal=True)
        self.files = files
        self.loaded = {}

    def stop(self):
        try:
            self.load()
        except (gdb.error, ValueError, IndexError, struct.error) as error:
            say("cannot read the symbols of the module that is being loaded: %s" % error)
        return False

    def load(self):
        frame = gdb.newest_frame()
        registers = ("rdi", "rsi", "rdx") if is_x86() else ("x0", "x1", "x2")
        header, table, module = (int(frame.read_register(name)) % 2**64 for name in registers)
        module_name = text_at(read(module + NAME_OFFSET, 64), 0)
        file = self.files.get(module_name)
        sections = loaded_sections(header, table)
        lasting = {address for name, address in sections.items() if not name.startswith(".init")}
        # A module that was unloaded keeps its symbols until it is reloaded or its addresses are reused.
        for other, addresses in list(self.loaded.items()):
            if other == file or addresses & lasting:
                gdb.execute("remove-symbol-file " + quoted(other), to_string=True)
                del self.loaded[other]
        if file:
            places = " ".join("-s %s %#x" % (quoted(name), address) for name, address in sections.items())
            gdb.execute("add-symbol-file %s -o %#x %s" % (quoted(file), UNUSED_ADDRESS, places), to_string=True)
            self.loaded[file] = lasting
            tell({"loaded": module_name})


class Report(gdb.Breakpoint):
    """Stops a kernel that is about to print the stack of a report."""

    def __init__(self, address):
        super().__init__("*" + address, internal=True)
        self.silent = True


class Switch(gdb.Breakpoint):
    """Stops a thread of an `interleave` that is about to let the other thread run."""

    def __init__(self):
        super().__init__("kernrig_switch", internal=True)
        self.silent = True


class FrameId:
    def __init__(self, sp, pc):
        self.sp, self.pc = sp, pc


class ExceptionUnwinder(gdb.unwinder.Unwinder):
    """Lets a backtrace pass through x86's exception entries, which have no DWARF, to the code that faulted."""

    def __init__(self):
        super().__init__("kernrig")

    def __call__(self, pending):
        pc, sp = pending.read_register("rip"), pending.read_register("rsp")
        name = gdb.execute("info symbol %#x" % (int(pc) % 2**64), to_string=True)
        if not name.startswith(ENTRIES):
            return None
        # While its handler runs, an entry's stack pointer is at the saved registers.
        saved = read(int(sp) % 2**64, 8 * len(PT_REGS))
        values = dict(zip(PT_REGS, struct.unpack("<%dQ" % len(PT_REGS), saved)))
        # gdb looks up the byte before a return address, but this is the instruction that faulted.
        # It has no symbols for user space, and ends a backtrace at 0.
        values["rip"] = values["rip"] + 1 if values["cs"] & 0xFFFF == KERNEL_CS else 0
        info = pending.create_unwind_info(FrameId(sp, pc))
        for register, value in values.items():
            if register.startswith("r"):
                info.add_saved_register(register, gdb.Value(value).cast(pending.read_register(register).type))
        return info


class Guest(gdb.Command):
    """Run a shell line in the guest, and stop when it ends or meets a breakpoint.
Usage: guest LINE"""

    def __init__(self):
        super().__init__("guest", gdb.COMMAND_RUNNING)

    def invoke(self, line, from_tty):
        self.dont_repeat()
        if not line:
            raise gdb.GdbError("Usage: guest LINE")
        if not gdb.selected_inferior().threads():
            raise gdb.GdbError("The guest has stopped for good.")
        tell({"run": line})
        gdb.execute("continue")


def module_frames(modules):
    """Yields each frame in the suite's modules, innermost first, and whether its line is in the module's own folder."""
    frame = gdb.newest_frame()
    try:
        while frame:
            table = frame.find_sal().symtab
            for module in modules:
                if table and table.objfile.username == module["file"]:
                    yield frame, table.fullname().startswith(module["sourceDir"] + "/")
            frame = frame.older()
    except gdb.error:
        return


def show_culprit(event, modules):
    """At a report or a switch, selects the innermost frame of a module's own code, and not of a function inlined there."""
    kinds = {type(it) for it in getattr(event, "breakpoints", ())}
    if Switch in kinds:
        say("the schedule switches to the other thread before this line")
    elif Report in kinds:
        say("the kernel is making a report")
    else:
        return
    frames = list(module_frames(modules))
    if frames:
        next((frame for frame, own in frames if own), frames[0][0]).select()
    gdb.execute("frame" if frames else "backtrace 12")


def add_types(path):
    """Completes the types of a kernel with reduced debug information.

    gdb finds a structure's definition in any file by itself. But a definition in vmlinux lacks the members of typedefs
    such as atomic_t, so the kernel's scripts are made to look in this file first.
    """
    gdb.execute("add-symbol-file %s -o %#x" % (quoted(path), UNUSED_ADDRESS), to_string=True)
    objfile = gdb.lookup_global_symbol("kernrig_types").symtab.objfile
    lookup_anywhere = gdb.lookup_type

    def lookup_type(name, *block):
        keyword, _, tag = name.rpartition(" ")
        if keyword == "struct":
            symbol = objfile.lookup_static_symbol(tag, gdb.SYMBOL_STRUCT_DOMAIN)
        else:
            symbol = objfile.lookup_static_symbol(name)
        return symbol.type if symbol and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF else lookup_anywhere(name, *block)

    gdb.lookup_type = lookup_type


def load_kernel_scripts(scripts):
    """Defines the kernel's lx- commands. Its own vmlinux-gdb.py would refuse reduced debug information."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, scripts["folder"])
    name = "types"
    try:
        if "types" in scripts:
            add_types(scripts["types"])
        for name in ("constants", "utils"):
            importlib.import_module("linux." + name)
    except Exception as error:
        say("gdb gets no lx- commands, because the kernel's %s cannot be read: %s" % (name, error))
        return
    for name in scripts["modules"]:
        try:
            importlib.import_module("linux." + name)
        except Exception as error:
            say("gdb lacks the lx- commands of scripts/gdb/linux/%s.py: %s" % (name, error))


def attach(path):
    os.set_inheritable(CHANNEL, False)
    with open(path) as file:
        settings = json.load(file)
    files = {module["name"]: module["file"] for module in settings["modules"]}
    try:
        for setting in ("confirm off", "pagination off", "width 0", "breakpoint pending on", "remotetimeout 60"):
            gdb.execute("set " + setting)
        for module in settings["modules"]:
            gdb.execute("set substitute-path %s %s" % (quoted(module["buildDir"]), quoted(module["sourceDir"])))
        gdb.execute("target remote " + settings["socket"], to_string=True)
    except gdb.error as error:
        gdb.write("%s\n" % error, gdb.STDERR)
        gdb.execute("quit 1")
    if "probe" in settings:
        files["kernrig_probe"] = settings["probe"]
        Switch()
    addresses = settings["addresses"]
    if settings["loader"] in addresses:
        ModuleLoads(addresses[settings["loader"]], files)
    else:
        say("this kernel has no %s(), so gdb will get no symbols of modules" % settings["loader"])
    for function in settings["reporters"]:
        if function in addresses:
            Report(addresses[function])
        else:
            say("this kernel has no %s(), so gdb will not stop at every report" % function)
    if "scripts" in settings:
        load_kernel_scripts(settings["scripts"])
    if is_x86():
        gdb.unwinder.register_unwinder(None, ExceptionUnwinder())
    gdb.events.stop.connect(lambda event: show_culprit(event, settings["modules"]))
    Guest()
    tell("attached")
