# The HTML pages are checked in a real browser.
have chromium || apt_install chromium
