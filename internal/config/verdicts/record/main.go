// Record asks a real RabbitMQ whether it boots with each of some changed files, and prints the verdicts.
// Run it in the folder above. Its nodes listen on loopback only, whatever a case says.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rabbitsim/rabbitsim/internal/config/verdicts"
)

var (
	prefix   = flag.String("rabbitmq", "", "the `folder` that conda-forge's rabbitmq-server is installed in")
	port     = flag.Int("port", 5772, "the node's AMQP port; it also takes those 10000 and 20000 above")
	files    = flag.String("files", "*.json", "change the sound files that match this `pattern`")
	seed     = flag.Uint64("seed", 1, "the seed of the changes")
	count    = flag.Int("n", 100, "how many changes to make")
	listed   = flag.String("cases", "", "take the cases from this `file` instead")
	bootEach = flag.Bool("boot", false, "boot a new node for every case")
)

//go:embed judge.erl
var judge []byte

func main() {
	flag.Parse()
	work, err := os.MkdirTemp("", "verdicts")
	if err == nil {
		err = errors.Join(record(work), os.RemoveAll(work))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func chooseCases() (cases []verdicts.Case, err error) {
	if *listed == "" {
		return verdicts.Generate("testdata", *files, *seed, *count)
	}
	all, err := verdicts.Read(*listed)
	for _, v := range all {
		cases = append(cases, v.Case)
	}
	return cases, err
}

func record(work string) error {
	cases, err := chooseCases()
	if err != nil {
		return err
	}
	if err := prepare(work); err != nil {
		return err
	}
	folders := make([]string, len(cases))
	for i, c := range cases {
		folders[i] = filepath.Join(work, strconv.Itoa(i))
		if err := errors.Join(os.Mkdir(folders[i], 0o700), c.Write("testdata", folders[i])); err != nil {
			return err
		}
	}
	for i, c := range cases {
		v := verdicts.Verdict{Case: c, Method: map[string]string{".json": "import", ".conf": "schema"}[filepath.Ext(c.File)]}
		if v.Method != "" && !*bootEach {
			if v.Reason, err = takeStep(work, folders[i:]); err != nil {
				return err
			}
		}
		// The schemas can only refuse: a value that they take may still stop a later step.
		if v.Reason == "" || v.Method == "schema" && v.Reason == "ok" {
			v.Method = "boot"
			if v.Reason, err = boot(work, folders[i]); err != nil {
				return err
			}
		}
		if v.Boots = v.Reason == "ok"; v.Boots {
			v.Reason = ""
		}
		v.Reason = fmt.Sprintf("%.120s", strings.Join(strings.Fields(strings.ReplaceAll(v.Reason, folders[i], ".")), " "))
		fmt.Println(v)
	}
	return nil
}

// prepare compiles the judge, and writes the advanced.config that overrules every listener.
func prepare(work string) error {
	advanced := fmt.Sprintf(`[{rabbit, [{tcp_listeners, [{"127.0.0.1", %d}]}, {ssl_listeners, []}, {definition_import_work_pool_size, 1}]},
		{kernel, [{inet_dist_use_interface, {127,0,0,1}}]}, {rabbitmq_management, [{tcp_config, [{ip, "127.0.0.1"}, {port, %d}]}]}].`, *port, *port+10000)
	err := errors.Join(os.WriteFile(filepath.Join(work, "advanced.config"), []byte(advanced), 0o600), os.WriteFile(filepath.Join(work, "judge.erl"), judge, 0o600))
	if err != nil {
		return err
	}
	out, err := exec.Command(filepath.Join(*prefix, "bin", "erlc"), "-o", work, filepath.Join(work, "judge.erl")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("erlc: %w: %s", err, out)
	}
	return nil
}

// takeStep returns the result for the first folder, or "" if that ends the node. If it has to
// start a node, that goes on through the other folders for as long as it stays clean.
func takeStep(work string, folders []string) (string, error) {
	verdict := filepath.Join(folders[0], "verdict")
	if _, err := os.Stat(verdict); err != nil {
		empty := verdicts.Case{File: "empty.json", Text: "{}"} // the node then makes no user and no vhost
		if err := errors.Join(empty.Write("", work), os.WriteFile(filepath.Join(work, "cases"), []byte(strings.Join(folders, "\n")), 0o600)); err != nil {
			return "", err
		}
		if _, err := runNode(work, work, "steps", time.Hour); err != nil {
			return "", err
		}
	}
	result, _ := os.ReadFile(verdict)
	return string(result), nil
}

var failure = regexp.MustCompile(`(?s)BOOT FAILED\s+=+\s+(.*)`)

func boot(work, folder string) (string, error) {
	verdict := filepath.Join(folder, "verdict")
	_ = os.Remove(verdict) // there may be none
	out, err := runNode(work, folder, "booted", 10*time.Minute)
	if _, missing := os.Stat(verdict); missing == nil {
		return "ok", err
	}
	if parts := failure.FindStringSubmatch(out); parts != nil {
		return parts[1], err
	}
	return "the node ended: " + out[max(0, len(out)-100):], err
}

// runNode boots a new node with the files of a folder, and has it call a function of the judge, which ends it.
func runNode(work, folder, function string, limit time.Duration) (output string, err error) {
	data := filepath.Join(work, "node")
	if err := errors.Join(os.RemoveAll(data), os.Mkdir(data, 0o700)); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(*prefix, "lib", "rabbitmq", "sbin", "rabbitmq-server"))
	cmd.Dir, cmd.WaitDelay = folder, time.Second
	cmd.Env = []string{
		"PATH=" + filepath.Join(*prefix, "bin") + ":/usr/bin:/bin", "HOME=" + data, "LANG=C.UTF-8", "ERL_EPMD_ADDRESS=127.0.0.1", "ERL_CRASH_DUMP_SECONDS=0",
		fmt.Sprintf("RABBITMQ_NODENAME=judge%d@localhost", *port), fmt.Sprintf("RABBITMQ_DIST_PORT=%d", *port+20000),
		"RABBITMQ_CONFIG_FILE=" + filepath.Join(folder, "rabbitmq.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + filepath.Join(work, "advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + filepath.Join(folder, "enabled_plugins"), "RABBITMQ_MNESIA_BASE=" + data, "RABBITMQ_LOG_BASE=" + data,
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_SERVER_START_ARGS=-pa " + work + " -s judge " + function,
		"RUNNING_UNDER_SYSTEMD=true", // the script then becomes the node, so that the limit ends both
	}
	out, err := cmd.CombinedOutput()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		err = ctx.Err()
	}
	return string(out), err
}
