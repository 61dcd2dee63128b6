"""A shell in tmux, on a socket of its own, to type at and to read."""
import pathlib
import time

from harness import TIMEOUT, run


class Terminal:
    def __init__(self, folder, columns=110, lines=30):
        self.socket = pathlib.Path(folder) / "tmux"
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, "-c", folder,
                  "env", "LC_ALL=C.UTF-8", "PS1=$ ", "sh")

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments, **options).stdout

    def close(self):
        self.tmux("kill-server", status=None)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, text):
        self.tmux("send-keys", "-l", text)
        self.press("Enter")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def wait_for(self, wanted):
        """Gives the screen's lines once they hold a text, or satisfy a function."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            lines = self.tmux("capture-pane", "-p").splitlines()
            if wanted(lines) if callable(wanted) else any(wanted in line for line in lines):
                return lines
            assert time.monotonic() < deadline, f"no {wanted} in:\n" + "\n".join(lines)
            time.sleep(0.1)
