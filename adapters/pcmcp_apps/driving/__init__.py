"""Carries out one call of an app: by argv, in Chromium, or through adb."""
