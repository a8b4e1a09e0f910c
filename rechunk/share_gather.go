package rechunk

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/metadata"
)

// mostSharedKeys is the most source objects that a block may read and still be gathered with
// others. A larger block gains little from that, since it gathers its own.
const mostSharedKeys = 1 << 10

// A blockQueue starts the blocks of one pass. Where the source's objects may lie side by side in a
// file, it collects many blocks first, so that neighbours share a request.
type blockQueue struct {
	share   *shareRun
	pass    *pass
	gathers bool

	blocks []queuedBlock
	keys   [][]string // that each block reads
	count  int        // of keys
}

type queuedBlock struct {
	task  *taskRun
	block int
}

func (s *shareRun) newBlockQueue(p *pass) *blockQueue {
	return &blockQueue{share: s, pass: p, gathers: p.readsSource() && s.job.src.Gathers() && s.job.readsWholeObjects(p)}
}

// readsWholeObjects is false for a selection that may need only ranges of the source's objects,
// which are shards or large uncompressed chunks.
func (j *Job) readsWholeObjects(p *pass) bool {
	n, m := p.node, p.node.stored()
	if n.Undecoded || n.Selection == nil {
		return true
	}
	if slices.ContainsFunc(m.Codecs(), isSharding) {
		return false
	}
	return int64(n.storedChunkBytes()) <= j.src.Cost(n.Path).Overhead || slices.ContainsFunc(m.Codecs(), func(c metadata.Codec) bool {
		traits, _ := codectraits.Find(c.Name, m.Format())
		return traits.Kind == codectraits.BytesToBytes
	})
}

func (q *blockQueue) add(ctx context.Context, task *taskRun, block int) error {
	if !q.gathers {
		return q.share.startBlock(ctx, task, block, func() {})
	}
	keys := q.pass.sourceKeysOf(block)
	q.blocks, q.keys = append(q.blocks, queuedBlock{task, block}), append(q.keys, keys)
	if q.count += max(len(keys), 1); q.count < q.share.job.prefetcher.Keys() {
		return nil
	}
	return q.flush(ctx)
}

func (q *blockQueue) flush(ctx context.Context) error {
	blocks, keys := q.blocks, q.keys
	if q.blocks, q.keys, q.count = nil, nil, 0; len(blocks) == 0 {
		return nil
	}
	return q.share.job.prefetcher.Each(ctx, keys, func(ctx context.Context, i int, done func()) error {
		return q.share.startBlock(ctx, blocks[i].task, blocks[i].block, done)
	})
}

// sourceKeysOf returns the keys that a block reads, or none if they are too many to gather.
func (p *pass) sourceKeysOf(block int) (keys []string) {
	if p.node.Undecoded {
		return []string{p.sourceKeys.Key(p.sourceObject(p.firstObject(block)))}
	}
	for coords := range p.sourceObjects(boxes.Box(p.region(block))) {
		if len(keys) == mostSharedKeys {
			return nil
		}
		keys = append(keys, p.sourceKeys.Key(coords))
	}
	return keys
}
