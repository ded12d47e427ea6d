# Installs napari-ovarian for this user on Windows, with an icon, and with Python if need be.
#
#   powershell -ExecutionPolicy Bypass -File install.ps1           from the folder of this file
#   powershell -ExecutionPolicy Bypass -File install.ps1 SOURCE    from a wheel or a git+ address
#
# Settings > Apps removes it, and leaves your slides, models and records.
param([string]$Source = $PSScriptRoot, [switch]$Remove)
$ErrorActionPreference = 'Stop'

$program = Join-Path $env:LOCALAPPDATA 'Programs\napari-ovarian'
$scripts = Join-Path $program 'environment\Scripts'
$listing = 'HKCU:\Software\Microsoft\Windows\CurrentVersion\Uninstall\napari-ovarian'
$icons = 'Desktop', 'Programs' | ForEach-Object {
    Join-Path ([Environment]::GetFolderPath($_)) 'napari-ovarian.lnk'
}

if ($Remove) {
    # uv's Python has a junction, which Remove-Item mishandles in Windows PowerShell 5.1.
    if (Test-Path -LiteralPath $program) { cmd /c rmdir /s /q $program }
    if (Test-Path -LiteralPath $program) {
        throw "Close napari-ovarian, and then delete what is left in $program."
    }
    $icons + $listing | Where-Object { Test-Path -LiteralPath $_ } |
        ForEach-Object { Remove-Item -LiteralPath $_ -Recurse -Force }
    'napari-ovarian has been removed.'
    exit
}

function Invoke-Step([string]$Command, [string[]]$Arguments) {
    & $Command @Arguments
    if ($LASTEXITCODE) { throw 'napari-ovarian was not installed; the cause is shown above.' }
}

if ($Source -notmatch '://') {
    # Windows PowerShell 5.1 would let a final backslash escape the quote around this argument.
    $Source = (Resolve-Path -LiteralPath $Source).ProviderPath -replace '\\$', '\.'
}
New-Item -ItemType Directory -Force $program | Out-Null
$env:Path = "$program\uv;$env:Path"
if (-not (Get-Command uv -ErrorAction SilentlyContinue)) {
    $env:UV_UNMANAGED_INSTALL = "$program\uv"
    Invoke-RestMethod https://astral.sh/uv/install.ps1 | Invoke-Expression
}

# Everything goes into one folder, so that removing it leaves nothing behind.
$env:UV_PYTHON_INSTALL_DIR, $env:UV_NO_CACHE = "$program\python", '1'
$env:UV_SYSTEM_CERTS = '1' # A hospital's proxy may have a certificate that only Windows trusts.
Invoke-Step uv @(
    'venv', '--no-project', '--seed', '--allow-existing', '--python', '>=3.11,<3.14',
    "$program\environment"
)
$form = if ($Source -like '*.whl') { '--only-binary' } else { '--no-binary' }
# Nothing may need a compiler.
Invoke-Step uv @(
    'pip', 'install', '--python', "$scripts\python.exe", '--upgrade', '--compile-bytecode',
    '--only-binary', ':all:', '--no-binary', 'pyvips', $form, 'napari-ovarian',
    '--reinstall-package', 'napari-ovarian', "napari-ovarian[app,scanners] @ $Source"
)

$picture = "$program\environment\Lib\site-packages\napari_ovarian\plugin\icon.ico"
foreach ($icon in $icons) {
    $shortcut = (New-Object -ComObject WScript.Shell).CreateShortcut($icon)
    $shortcut.TargetPath = "$scripts\napari-ovarian-viewer.exe"
    $shortcut.IconLocation = $picture
    $shortcut.WorkingDirectory = [Environment]::GetFolderPath('MyDocuments')
    $shortcut.Save()
}
Copy-Item -LiteralPath $PSCommandPath "$program\uninstall.ps1"
New-Item -Force $listing | Out-Null
Set-ItemProperty $listing DisplayName 'napari-ovarian'
Set-ItemProperty $listing DisplayIcon $picture
Set-ItemProperty $listing UninstallString (
    "powershell -ExecutionPolicy Bypass -File `"$program\uninstall.ps1`" -Remove"
)

'Preparing for the first slide...'
Invoke-Step "$scripts\napari-ovarian.exe" @('prepare')
'napari-ovarian is now on your desktop and in the Start menu.'
