# What every profile starts from: a kernel that can run the agent under QEMU.
base: tinyconfig
fragments: [guest.config, x86_64.config, arm64.config]
optional: [guest-optional.config]
full: [full.config]
