//! The DLLs that come with Windows 10 and later.

/// Without their extension. Drivers' DLLs, such as `nvcuda`, `opencl` and `vulkan-1`, are not on every system.
const NAMES: &str = "activeds advapi32 amsi authz avicap32 avifil32 avrt bcrypt bcryptprimitives bluetoothapis \
    cabinet cfgmgr32 chakra cldapi clfsw32 combase comctl32 comdlg32 compstui comsvcs coremessaging credui crypt32 \
    cryptbase cryptnet cryptsp cryptui cryptxml d2d1 d3d10 d3d10_1 d3d11 d3d12 d3d9 d3dcompiler_47 dbgcore dbgeng \
    dbghelp dciman32 dcomp ddraw devobj dhcpcsvc dhcpcsvc6 dinput dinput8 directml dnsapi dsound dsparse dsrole dwmapi \
    dwrite dxcore dxgi dxva2 esent evr faultrep fltlib fontsub fwpuclnt gdi32 gdiplus glu32 hid httpapi icu icuin icuuc \
    imagehlp imm32 iphlpapi kernel32 kernelbase ksuser ktmw32 logoncli lz32 magnification mapi32 mf mfcore mfplat \
    mfplay mfreadwrite mmdevapi mpr mprapi msacm32 mscms mscoree msctf msdelta msdmo msi msimg32 msvcp_win msvcrt \
    msvfw32 mswsock ncrypt netapi32 netutils newdev normaliz ntdll ntdsapi ntmarta odbc32 odbccp32 ole32 oleacc oleaut32 \
    oledlg opengl32 pdh powrprof profapi propsys psapi qwave rasapi32 rpcrt4 rstrtmgr samcli schannel sechost secur32 \
    sensapi setupapi sfc shcore shell32 shfolder shlwapi slc snmpapi srvcli sspicli sti t2embed tapi32 \
    tbs tdh traffic ucrtbase uiautomationcore urlmon user32 userenv usp10 uxtheme version virtdisk vssapi webauthn \
    webservices websocket wecapi wer wevtapi win32u windowscodecs winhttp wininet winmm winscard winsta wintrust winusb \
    wkscli wlanapi wldap32 wldp ws2_32 wscapi wsdapi wsnmp32 wsock32 wtsapi32 xaudio2_8 xaudio2_9 xinput1_4 xinput9_1_0 \
    xmllite";

/// The commonest of what Windows calls "known DLLs", and the Universal C Runtime.
const CORE: &str = "advapi32 combase comdlg32 gdi32 kernel32 kernelbase msvcrt ntdll ole32 oleaut32 rpcrt4 sechost \
    shell32 shlwapi ucrtbase user32 ws2_32";

/// The loader maps each such name to whichever DLL of the system implements it.
const API_SET_PREFIXES: [&str; 2] = ["api-ms-win-", "ext-ms-"];
const OTHER_EXTENSIONS: [&str; 2] = ["winspool.drv", "bthprops.cpl"];

pub(super) fn is_part_of_windows(dll: &str) -> bool {
    is_listed_or_api_set(dll, NAMES) || OTHER_EXTENSIONS.iter().any(|name| name.eq_ignore_ascii_case(dll))
}

/// Whether the loader takes Windows' own copy even if there is one beside the program.
pub(super) fn is_always_windows_own(dll: &str) -> bool {
    is_listed_or_api_set(dll, CORE)
}

fn is_listed_or_api_set(dll: &str, list: &str) -> bool {
    let name = dll.to_ascii_lowercase();
    let is_listed = name.strip_suffix(".dll").is_some_and(|stem| list.split(' ').any(|known| known == stem));
    is_listed || API_SET_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
