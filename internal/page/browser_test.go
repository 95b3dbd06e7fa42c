package page

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `folder`")

// A browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	pipe     *os.File
	answers  *bufio.Reader
	session  string
	last     int
	// complaints holds uncaught exceptions and breaches of the content security policy.
	complaints []string
}

type object = map[string]any

func newBrowser(t *testing.T) *browser {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	found := slices.IndexFunc(names, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
	switch {
	case testing.Short() || runtime.GOOS == "windows":
		t.Skip("it drives a browser over Unix pipes")
	case found < 0 && os.Getenv("CI") == "":
		t.Skip("it needs Chromium, which .ci/run installs")
	case found < 0:
		t.Fatalf("none of %q is installed", names)
	}
	profile := must(os.MkdirTemp("", "chromium"))(t)
	process := exec.Command(names[found], "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		process.Args = append(process.Args, "--no-sandbox") // it refuses to run as root with one
	}
	in, commands, err := os.Pipe()
	check(t, err)
	answers, out, err := os.Pipe()
	check(t, err)
	process.ExtraFiles = []*os.File{in, out}
	check(t, process.Start())
	in.Close()
	out.Close()
	b := &browser{t: t, commands: commands, pipe: answers, answers: bufio.NewReader(answers)}
	t.Cleanup(func() {
		commands.Close() // on which it exits
		defer time.AfterFunc(10*time.Second, func() { _ = process.Process.Kill() }).Stop()
		_ = process.Wait()
		answers.Close()
		os.RemoveAll(profile) // its children may still write there, which t.TempDir would fail on
		if len(b.complaints) > 0 {
			t.Errorf("the browser complains: %s", b.complaints)
		}
	})
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", object{}, nil)
	b.call("Log.enable", object{}, nil)
	if *screenshots == "" { // the page's pauses would be most of the test's time
		b.call("Page.enable", object{}, nil)
		b.call("Page.addScriptToEvaluateOnNewDocument", object{"source": "{ const wait = setTimeout; setTimeout = (f, ms) => wait(f, ms / 5) }"}, nil)
	}
	b.resize(1440, 900)
	b.theme("light")
	return b
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.last++
	command := object{"id": b.last, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	must(b.commands.Write(append(must(json.Marshal(command))(b.t), 0)))(b.t)
	check(b.t, b.pipe.SetReadDeadline(time.Now().Add(testPatience)))
	for {
		text := must(b.answers.ReadBytes(0))(b.t)
		var m struct {
			ID            int
			Method        string
			Params        struct{ Entry struct{ Source string } }
			Result, Error json.RawMessage
		}
		check(b.t, json.Unmarshal(text[:len(text)-1], &m))
		switch {
		case m.Method == "Runtime.exceptionThrown" || m.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(text))
		case m.ID != b.last:
		case m.Error != nil:
			b.t.Fatalf("%s: %s", method, m.Error)
		default:
			if result != nil {
				check(b.t, json.Unmarshal(m.Result, result))
			}
			return
		}
	}
}

// eval returns the value of an expression, or nil if it throws. In it, $ is document.querySelector.
func (b *browser) eval(expression string) any {
	b.t.Helper()
	var answer struct{ Result struct{ Value any } }
	expression = "(async ($) => " + expression + ")((s) => document.querySelector(s)).catch(() => null)"
	b.call("Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true}, &answer)
	return answer.Result.Value
}

func (b *browser) until(expression string) {
	b.t.Helper()
	b.eventually(expression, func() bool { return b.eval(expression) == true })
}

func (b *browser) eventually(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(testPatience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s on:\n%s", what, b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) quote(text string) []byte { return must(json.Marshal(text))(b.t) }

// shows waits until an element in view holds all of the texts.
func (b *browser) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("$(%[1]q).checkVisibility() && $(%[1]q).textContent.includes(%s)", selector, b.quote(text)))
	}
}

// open waits for the document, since an expression that a navigation overtakes is an error.
func (b *browser) open(link string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": link}, nil)
	b.until("document.readyState === 'complete' && $('#canvas') !== null")
}

// settle waits until what is due has been painted.
func (b *browser) settle() {
	b.eval("{ for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame) }")
}

func (b *browser) centre(selector string) (x, y float64) {
	b.t.Helper()
	b.until(fmt.Sprintf("$(%q).checkVisibility()", selector))
	b.settle()
	at := b.eval(fmt.Sprintf("{ const r = $(%q).getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] }", selector)).([]any)
	return at[0].(float64), at[1].(float64)
}

// drag presses the mouse at a point, and lets go dx to its right. With zero it is a click.
func (b *browser) drag(x, y, dx float64) {
	b.call("Input.dispatchMouseEvent", object{"type": "mousePressed", "x": x, "y": y, "button": "left", "clickCount": 1}, nil)
	b.call("Input.dispatchMouseEvent", object{"type": "mouseMoved", "x": x + dx, "y": y, "button": "left"}, nil)
	b.call("Input.dispatchMouseEvent", object{"type": "mouseReleased", "x": x + dx, "y": y, "button": "left", "clickCount": 1}, nil)
	b.settle()
}

func (b *browser) click(selector string) {
	b.t.Helper()
	x, y := b.centre(selector)
	b.drag(x, y, 0)
}

func (b *browser) wheel(x, y, delta float64) {
	b.call("Input.dispatchMouseEvent", object{"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": delta}, nil)
	b.settle()
}

// find looks for a task by its id.
func (b *browser) find(id string) {
	b.click("#find")
	b.eval("$('#find').select()")
	b.call("Input.insertText", object{"text": id}, nil)
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "Enter"}, nil)
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *browser) theme(name string) {
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": name}}}, nil)
}

// shoot saves the page in both themes, if pictures are asked for.
func (b *browser) shoot(name string) {
	if *screenshots == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.theme(theme)
		b.settle()
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", object{}, &picture)
		check(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), picture.Data, 0o600))
	}
}
