// The loader refuses a driver that lacks any of these, even where it implements nothing in them.

#define EMPTY(name)                                                                                \
  extern "C" int name##ProcAddrTable(int, void *) { return 0; }

// clang-format off
EMPTY(zeGetDeviceExp) EMPTY(zeGetImage) EMPTY(zeGetImageExp) EMPTY(zeGetEventExp)
EMPTY(zeGetSampler) EMPTY(zeGetPhysicalMem) EMPTY(zeGetVirtualMem)
EMPTY(zeGetFabricVertexExp) EMPTY(zeGetFabricEdgeExp) EMPTY(zesGetDriver) EMPTY(zesGetDevice)
EMPTY(zesGetScheduler) EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetFrequency)
EMPTY(zesGetEngine) EMPTY(zesGetStandby) EMPTY(zesGetFirmware) EMPTY(zesGetMemory)
EMPTY(zesGetFabricPort) EMPTY(zesGetTemperature) EMPTY(zesGetPsu) EMPTY(zesGetFan) EMPTY(zesGetLed)
EMPTY(zesGetRas) EMPTY(zesGetDiagnostics) EMPTY(zetGetDevice) EMPTY(zetGetContext)
EMPTY(zetGetCommandList) EMPTY(zetGetModule) EMPTY(zetGetKernel) EMPTY(zetGetMetricGroup)
EMPTY(zetGetMetricGroupExp) EMPTY(zetGetMetric) EMPTY(zetGetMetricStreamer)
EMPTY(zetGetMetricQueryPool) EMPTY(zetGetMetricQuery) EMPTY(zetGetTracerExp) EMPTY(zetGetDebug)
    // clang-format on
