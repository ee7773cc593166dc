"""Asks the driver how much device memory this process holds, whichever library allocated it."""

import ctypes
import struct

APPLICATION_INFO, INSTANCE_CREATE_INFO = 0, 1
MEMORY_PROPERTIES_2, MEMORY_BUDGET_PROPERTIES = 1000059006, 1000237000
VULKAN_1_1 = 1 << 22 | 1 << 12
MOST_HEAPS = 16
# Within VkPhysicalDeviceMemoryProperties2.
HEAP_COUNT_OFFSET, HEAPS_OFFSET = 276, 280
DEVICE_LOCAL = 1


def _structure(layout: str, *fields: int, size: int) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(struct.pack(layout, *fields), size)


class DeviceMemory:
    """Uses VK_EXT_memory_budget, and counts the device-local heaps of every GPU."""

    def __init__(self) -> None:
        self._vulkan = ctypes.CDLL("libvulkan.so.1")
        application = _structure("iPPIPII", APPLICATION_INFO, 0, 0, 0, 0, 0, VULKAN_1_1, size=64)
        info = _structure("iPIP", INSTANCE_CREATE_INFO, 0, 0, ctypes.addressof(application), size=64)
        instance = ctypes.c_void_p()
        if self._vulkan.vkCreateInstance(info, None, ctypes.byref(instance)):
            raise RuntimeError("cannot start Vulkan")
        count, devices = ctypes.c_uint32(16), (ctypes.c_void_p * 16)()
        self._vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
        self._devices = [ctypes.c_void_p(device) for device in devices[: count.value]]

    def mebibytes(self) -> float:
        used = 0
        for device in self._devices:
            budget = _structure("iP", MEMORY_BUDGET_PROPERTIES, 0, size=16 + 16 * MOST_HEAPS)
            properties = _structure("iP", MEMORY_PROPERTIES_2, ctypes.addressof(budget), size=1024)
            self._vulkan.vkGetPhysicalDeviceMemoryProperties2(device, properties)
            usage = struct.unpack_from(f"{MOST_HEAPS}Q", budget, 16 + 8 * MOST_HEAPS)
            for heap in range(struct.unpack_from("I", properties, HEAP_COUNT_OFFSET)[0]):
                _, flags = struct.unpack_from("QI", properties, HEAPS_OFFSET + 16 * heap)
                used += usage[heap] if flags & DEVICE_LOCAL else 0
        return used / (1 << 20)
