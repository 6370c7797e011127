#!/bin/sh
# Plays one game of mysyscall, and labels each sample with what the kernel does about the branch predictor
# at a switch. Asking for spectre_v2_user=on is not enough: the processor and the config must offer IBPB.
set -e
ibpb=$(sed -n 's/.*IBPB: \([a-z-]*\).*/\1/p' /sys/devices/system/cpu/vulnerabilities/spectre_v2)
mysyscall --fifo --measure --rounds 250 >samples
sed "s/}\$/, \"params\": {\"ibpb\": \"${ibpb:-none}\"}}/" samples
