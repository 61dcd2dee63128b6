"""Opens a report in headless Chromium, from its file, and reads it as a user would."""
import os
import pathlib
import shutil

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1280,1100"]
ROW_HEIGHT, LANE_HEIGHT = 19, 20


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        # Chromium refuses to start as root with its sandbox.
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def open(self, path, choices=""):
        self.driver.get("about:blank")
        self.driver.get(f"{pathlib.Path(path).resolve().as_uri()}#{choices}")

    def complaints(self):
        """What the console has shown since the last call: errors, and anything refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def click(self, selector, text):
        """Clicks the first element that matches and whose text holds `text`."""
        matches = self.driver.find_elements(By.CSS_SELECTOR, selector)
        next(match for match in matches if text in match.text).click()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def rows(self, selector):
        """The cells of each row of the tables within an element."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
            ".map(row => [...row.cells].map(cell => cell.textContent))", selector)

    def _point_at(self, selector, share, y):
        element = self.find(selector)
        size = element.size
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(
            element, round((share - 0.5) * size["width"]), round(y - size["height"] / 2))

    def drag_timeline(self, start, end):
        """From one share of its width to another."""
        self._point_at("#lanes", start, 10).click_and_hold().perform()
        self._point_at("#lanes", end, 10).release().perform()

    def lane(self, share, index):
        """Points at the timeline, and gives the lines of the tooltip."""
        self._point_at("#lanes", share, (index + 0.5) * LANE_HEIGHT).perform()
        return self.text("#tooltip").splitlines()

    def box(self, share, depth):
        """Points at the flame graph, and gives the lines of the tooltip."""
        self._point_at("#flame-canvas", share, (depth + 0.5) * ROW_HEIGHT).perform()
        return self.text("#tooltip").splitlines()

    def click_box(self, share, depth):
        self._point_at("#flame-canvas", share, (depth + 0.5) * ROW_HEIGHT).click().perform()

    def colour(self, share, depth):
        """Red, green and blue at the top of a box, clear of its text."""
        return self.driver.execute_script(
            "const canvas = document.getElementById('flame-canvas');"
            "const copy = new OffscreenCanvas(1, 1).getContext('2d');"
            "copy.drawImage(canvas, -Math.round(arguments[0] * canvas.width), -arguments[1]);"
            "return [...copy.getImageData(0, 0, 1, 1).data].slice(0, 3)",
            share, depth * ROW_HEIGHT + 1)
