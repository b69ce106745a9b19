package browser

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto"
	cdpbrowser "github.com/chromedp/cdproto/browser"
)

// maxDownload keeps a page from filling the disk with one file.
const maxDownload = 1 << 30

func (b *chromium) onDownload(m *cdproto.Message) {
	if e, ok := event(m, cdpbrowser.DownloadWillBegin); ok && b.downloads == "" {
		b.note("The download of %q was refused. The user can name a folder for downloads with --browser-downloads (Options.Downloads).", e.SuggestedFilename)
	} else if ok {
		b.saving[e.GUID] = e.SuggestedFilename
		b.track(e.GUID, true)
	}
	e, ok := event(m, cdpbrowser.DownloadProgress)
	name, known := b.saving[e.GUID]
	if !ok || !known {
		return
	}
	switch e.State {
	case cdpbrowser.DownloadProgressStateInProgress:
		if max(e.TotalBytes, e.ReceivedBytes) > maxDownload {
			post(b, "", cdpbrowser.CancelDownload, cdpbrowser.CancelDownloadParams{GUID: e.GUID, BrowserContextID: b.profile})
		}
		return
	case cdpbrowser.DownloadProgressStateCompleted:
		b.note("Downloaded %s.", keep(filepath.Join(b.downloads, e.GUID), name))
	default:
		b.note("The download of %q failed, or was over the limit of 1 GiB.", name)
	}
	delete(b.saving, e.GUID)
	b.track(e.GUID, false)
}

// keep gives a download the name that its page chose, or the like of it if that is
// taken, and returns its path. It replaces no file and makes no hidden one.
func keep(file, name string) string {
	name = strings.TrimLeft(filepath.Base(name), ".")
	extension := filepath.Ext(name)
	for n, try := 2, name; filepath.IsLocal(try); n++ {
		path := filepath.Join(filepath.Dir(file), try)
		claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil && claim.Close() == nil && os.Rename(file, path) == nil {
			return path
		} else if !errors.Is(err, fs.ErrExist) {
			break
		}
		try = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), n, extension)
	}
	return file
}
