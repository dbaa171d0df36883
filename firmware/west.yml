manifest:
  projects:
    - name: zephyr
      url: https://github.com/zephyrproject-rtos/zephyr
      revision: v4.4.2
      import:
        name-allowlist:
          - cmsis_6 # every Cortex-M build needs it
          - hal_stm32 # the NUCLEO-F401RE's drivers
