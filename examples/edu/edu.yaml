profile: debug
modules: [.]
vm:
  devices: [edu]
  # The device's DMA reaches only the first 256 MiB.
  memory: 256M
tests:
  - name: an interrupt ends the computation
    steps:
      - run: cd /sys/bus/pci/drivers/edu/0000:*; echo 10 > factorial; cat factorial
        expect: { stdout: 3628800 }
      - run: awk '$NF == "edu" { print $2 + $3 }' /proc/interrupts
        expect: { stdout: 1 }
  - name: a message comes back by DMA
    steps:
      - run: cd /sys/bus/pci/drivers/edu/0000:*; echo hello > message; cat message
        expect: { stdout: hello }
