# The H100 PCIe: 114 SMs at up to 1,755 MHz, 2.0 TB/s and 350 W.
# It is not calibrated. `wsmodel calibrate` on such a GPU makes a machine that is.
kind: machine
version: 2
name: h100_pcie
extends: h100
calibration: {gpu: 'NVIDIA H100 PCIe', driver: '', date: '', method: published figures}
residuals: {}
calibrated_over: {}
limits:
  sms: 114
  sms_in_large_clusters: 104  # a guess, as the SMs of each GPC differ from card to card
  larger_gpcs: 0
  power_limit_watts: 350
rates:
  clock_mhz: 1755
  sustained_mhz: 1755
  dram_gb_per_s: 1830         # the share of the peak that an H100 SXM reaches
  # The SXM's shares under this limit, for 114 of its 132 SMs and for the lower clock.
  power_tensor: 0.83
  power_fp8: 0.066
  power_smem: 0.2
  power_dram: 0.23
  power_sfu: 0.32
  power_headroom: 0.275
