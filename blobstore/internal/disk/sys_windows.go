package disk

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// patiently repeats a call while another handle is in its way. Windows refuses to replace
// a file that a reader has open, and to open one that is being deleted.
func patiently(call func() error) error {
	const patience = 5 * time.Second
	for start, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := call()
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) ||
			errors.Is(err, windows.ERROR_DELETE_PENDING)
		if !inUse || time.Since(start) > patience {
			return err
		}
		time.Sleep(pause)
	}
}

// longPath lifts the limit of 260 characters from a clean absolute path.
func longPath(path string) (*uint16, error) {
	if share, ok := strings.CutPrefix(path, `\\`); !ok {
		path = `\\?\` + path
	} else if !strings.HasPrefix(share, `?\`) && !strings.HasPrefix(share, `.\`) {
		path = `\\?\UNC\` + share
	}
	return windows.UTF16PtrFromString(path)
}

// openFile, unlike os.OpenFile, lets the file be renamed and deleted while it is open.
func openFile(path string, flags int) (*os.File, error) {
	if flags&os.O_CREATE != 0 {
		disposition := uint32(windows.OPEN_ALWAYS)
		if flags&os.O_EXCL != 0 {
			disposition = windows.CREATE_NEW
		}
		return openHandle(path, windows.GENERIC_READ|windows.GENERIC_WRITE, disposition, windows.FILE_FLAG_OPEN_REPARSE_POINT)
	}
	return openHandle(path, windows.GENERIC_READ, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
}

func openHandle(path string, access, disposition, flags uint32) (*os.File, error) {
	name, err := longPath(path)
	if err != nil {
		return nil, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	err = patiently(func() (err error) {
		handle, err = windows.CreateFile(name, access, share, nil, disposition, flags, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// statPath goes through a handle: os.Stat leaves a file's identity to be looked up later.
func statPath(path string) (fs.FileInfo, error) {
	f, err := openHandle(path, windows.FILE_READ_ATTRIBUTES, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// deviceAndLinks has neither to report, so an empty file's second name goes unnoticed.
func deviceAndLinks(fs.FileInfo) (device, links uint64) { return 0, 1 }

func renameFile(from, to string) error {
	source, err := longPath(from)
	if err != nil {
		return err
	}
	target, err := longPath(to)
	if err != nil {
		return err
	}
	if isFolder(to) {
		return errFolder
	}
	return patiently(func() error {
		return windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	})
}

func removeFile(path string) error { return patiently(func() error { return os.Remove(path) }) }

// removeFolder spares links to folders, which RemoveDirectory removes however full they are.
func removeFolder(path string) error {
	if !isFolder(path) {
		return ErrNotFolder
	}
	name, err := longPath(path)
	if err != nil {
		return err
	}
	return windows.RemoveDirectory(name)
}

// lockDescriptor locks one byte far past the end. Locks here are mandatory, and the file
// is still locked when its new name shows it to readers.
func lockDescriptor(fd uintptr) error {
	place := windows.Overlapped{Offset: math.MaxUint32 - 1, OffsetHigh: math.MaxInt32}
	err := windows.LockFileEx(windows.Handle(fd), windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errBusy
	}
	return err
}
